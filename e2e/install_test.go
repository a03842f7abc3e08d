package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jr2.local/kit/api"
)

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-e", "-c", script)
	// What this make has passed on must not steer that one.
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "MAKEFLAGS=", "SOURCE="+inRepository(t, "."))
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	return strings.TrimSpace(string(output))
}

// It builds for this machine alone, which the build cache already holds.
func TestAnInstallAndATarballWorkWithoutTheCheckout(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(inRepository(t, ".git")); err != nil {
		t.Skip("this is no git repository, so there is nothing to clone")
	}
	dir := t.TempDir()
	shell(t, dir, `git clone --quiet "file://$SOURCE" checkout && cd checkout && git tag v9.9.9
		mkdir -p .tools/bin && ln -s "$(command -v envoy)" .tools/bin/
		make install dist PREFIX="$PWD/../installed" ARCHITECTURES= COMPRESS='gzip -1'
		cd .. && mkdir unpacked && tar -xf checkout/dist/jr2-v9.9.9-*.tar.gz -C unpacked --strip-components 1 && rm -rf checkout`)
	for _, prefix := range []string{"installed", "unpacked"} {
		w := newWorld(t)
		w.Bin = filepath.Join(dir, prefix, "bin")
		w.Env["PATH"] = strings.Join(slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(folder string) bool {
			return strings.HasPrefix(folder, inRepository(t, "."))
		}), ":")
		w.fromInitToAFinishedRun()
		contains(t, w.jr2("version"), `{"version":"v9.9.9","instance":{"ok":true,"version":"v9.9.9"`)
		check(t, w.dev.Stop())
	}
}

func (w *world) fromInitToAFinishedRun() {
	t := w.t
	w.jr2("init")
	w.jr2("check")
	contains(t, w.jr2("test"), " passed, 0 failed")
	w.up()

	finished := make(chan string, 1)
	go func() {
		result, _ := w.JR2(t.Context(), "run", "approval", "--input", `{"subject": "a desk"}`)
		finished <- fmt.Sprint(result.Code, " ", result.Stdout, result.Stderr)
	}()
	var inbox api.Inbox
	w.await(func() error {
		printed := w.jr2("gates")
		inbox = decode[api.Inbox](t, printed)
		return lacks(printed, "a desk")
	})
	w.answer(w.as("approver"), inbox.Gates[0].RunID, "review", "approve")
	contains(t, <-finished, `0 {"runId"`, `"status":"done"`, `"approver":"approver"`)
}
