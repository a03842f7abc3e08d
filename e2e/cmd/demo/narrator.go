package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"jr2.local/e2e/system"
)

// The SGR parameters of the narrator's styles.
const bold, faint, green, cyan = "1", "2", "32", "36"

// narrator prints the story, and runs its commands.
type narrator struct {
	instance *system.Instance
	// watched says that a person reads along.
	watched, colour bool
	chapters        int
}

func newNarrator(in *system.Instance) *narrator {
	n := &narrator{instance: in, watched: term.IsTerminal(int(os.Stdout.Fd()))}
	if n.colour = n.watched && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"; !n.colour {
		in.Env["NO_COLOR"] = "1"
	}
	return n
}

func (n *narrator) styled(style, text string) string {
	if !n.colour {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (n *narrator) title(title, note string) {
	fmt.Printf("\n%s\n%s\n", n.styled(bold, title), n.styled(faint, note))
}

func (n *narrator) chapter(title string) {
	if n.watched {
		time.Sleep(time.Second) // Time to read the chapter before.
	}
	n.chapters++
	fmt.Printf("\n%s\n\n", n.styled(bold, fmt.Sprintf("%d. %s", n.chapters, title)))
}

func (n *narrator) prompt(command string) { fmt.Println("   " + n.styled(cyan, "$ "+command)) }

func (n *narrator) verified(claim string) {
	fmt.Printf("\n   %s %s\n", n.styled(green, "✓"), claim)
}

func (n *narrator) output(text string) {
	for line := range strings.Lines(text) {
		fmt.Println(strings.TrimRight("   "+line, " \r\n"))
	}
}

// shell shows a command and runs it on a terminal, so that jr2 prints what a person would see. It
// fails unless the command exits with code and prints each of wants.
func (n *narrator) shell(ctx context.Context, code int, command string, wants ...string) (string, error) {
	n.prompt(command)
	ctx, cancel := context.WithTimeout(ctx, system.Patience)
	defer cancel()
	cmd := n.instance.Command(ctx, "sh", "-c", command)
	terminal, err := pty.Start(cmd)
	if err != nil {
		return "", err
	}
	defer terminal.Close()
	printed, _ := io.ReadAll(terminal) // Linux ends a terminal's output with an error.
	_ = cmd.Wait()                     // The exit code is judged below.
	n.output(string(printed))
	if cmd.ProcessState.ExitCode() != code {
		return "", fmt.Errorf("the command ended with %s, and should exit with %d", cmd.ProcessState, code)
	}
	return string(printed), holds(string(printed), wants...)
}
