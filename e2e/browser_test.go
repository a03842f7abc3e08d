package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"jr2.local/e2e/system"
	"jr2.local/kit/modeltest"
)

// TestTheConsoleInABrowser runs console-api/web/test against one System and a real issuer.
func TestTheConsoleInABrowser(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), "npm", "test", "--silent")
	cmd.Dir, cmd.Env = inRepository(t, "console-api/web"), append(os.Environ(), "JR2_WORLD="+browserWorld(t))
	output := t.Output()
	cmd.Stdout, cmd.Stderr = output, output
	check(t, cmd.Run())
}

// browserWorld brings testdata/console up, and describes it as console-api/web/test/world.ts expects.
func browserWorld(t *testing.T) string {
	t.Helper()
	w := newWorld(t)
	check(t, w.Copy("testdata/console"))
	issuer := w.withIssuer("https://id.example.com", map[string]system.Account{
		"manager-1": {Groups: []string{"staff"}}, "<img src=x>": {Groups: []string{"staff"}}, "visitor-1": {},
	})
	echo := serveAt(t, anyPort, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		out.Header().Set("Content-Type", "text/plain")
		_, _ = io.Copy(out, r.Body) // The run shows a broken answer.
	}))
	for _, file := range []string{"workflows/expense.yaml", "workflows/markup.yaml"} {
		check(t, w.Replace(file, "http://"+system.ExampleAddress, echo))
	}
	check(t, w.Replace("jr2.yaml", "http://127.0.0.1:11434/v1", modeltest.Start(t, draftReply).URL))
	check(t, w.Write("workflows/large.yaml", largeWorkflow()))
	w.up()

	tokens := map[string]string{}
	for _, name := range []string{"instance", "viewer", "approver", "starter"} {
		tokens[name] = w.as(name).Token
	}
	description, err := json.Marshal(map[string]any{"url": w.dev.URL, "issuer": issuer.URL, "dir": w.Dir, "tokens": tokens})
	check(t, err)
	return string(description)
}

// draftReply is a model that quotes the first line of what it last read, and proposes a reply.
func draftReply(_ context.Context, r modeltest.Request) modeltest.Answer {
	read, _, _ := strings.Cut(r.News(), "\n")
	answer := modeltest.Pick("propose", `{"text": "Your order left our warehouse today, and should reach you on Friday."}`)
	answer.Thinking, answer.Text = "A date is what the customer wants.", "I have a draft for this: "+read
	answer.Input, answer.Cached, answer.Output = 1200, 800, 34
	return answer
}

// largeWorkflow has 200 states: ten regions of nineteen checks, each of which can pass, or go back.
func largeWorkflow() string {
	var text strings.Builder
	text.WriteString("events: { pass: {}, redo: {}, skip: {} }\ninitial: region1\nstates:\n")
	for region := 1; region <= 10; region++ {
		next := fmt.Sprintf("region%d", region%10+1)
		fmt.Fprintf(&text, "  region%d:\n    initial: check1\n    onDone: %s\n    on: { skip: %[2]s }\n    states:\n", region, next)
		for n := 1; n < 19; n++ {
			fmt.Fprintf(&text, "      check%d: { invoke: { src: gate }, on: { pass: check%d, redo: check%d } }\n", n, n+1, n-(n-1)%3)
		}
		text.WriteString("      check19: { type: final }\n")
	}
	return text.String()
}
