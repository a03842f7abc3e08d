package command

import (
	"bufio"
	"context"
	"os"
	"strings"

	"golang.org/x/term"

	"jr2.local/cli/internal/render"
)

func canAsk() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// ask returns the person's answer in lower case, or "" if there is none.
func ask(ctx context.Context, progress *render.Printer, question string) string {
	progress.Question(question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		return answer
	case <-ctx.Done():
		return ""
	}
}

func agrees(ctx context.Context, progress *render.Printer, question string) bool {
	answer := ask(ctx, progress, question+" [y/N]")
	return answer == "y" || answer == "yes"
}
