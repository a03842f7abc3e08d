package code

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"jr2.local/kit/config"
	"jr2.local/kit/confine"
	"jr2.local/kit/usage"
)

func TestMain(m *testing.M) {
	confine.Init()
	os.Exit(m.Run())
}

func TestTooManyProcessesEndTheCommandWithTheMost(t *testing.T) {
	w, err := Open(t.TempDir(), t.TempDir(), os.Environ(), config.Sandbox{})
	if err != nil {
		t.Fatal(err)
	}
	w.watcher.processes = 10
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	innocent, err := w.Start(ctx, confine.Command{Argv: []string{"sleep", "1000"}})
	if err != nil {
		t.Fatal(err)
	}
	many := confine.Command{Argv: []string{"bash", "-c", "for i in {1..12}; do sleep 1000 & done; wait"}}
	if cause := w.Run(ctx, many, &usage.Output{}).Cause; !errors.Is(cause, LimitError("the Sandbox had more than 10 processes")) {
		t.Errorf("it ended for %v", cause)
	}
	stop()
	if cause := innocent.Wait().Cause; !errors.Is(cause, context.Canceled) {
		t.Errorf("the one beside it ended for %v", cause)
	}
}
