package httpcall_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"

	"jr2.local/effector/internal/httpcall"
	"jr2.local/effector/internal/placetest"
	"jr2.local/kit/config"
)

func TestAFileBodyStaysInItsWorktree(t *testing.T) {
	t.Parallel()
	tg := newTarget(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %d %d %.5q %s", r.Header.Get("Content-Type"), r.ContentLength, len(body), body, r.Header.Get("X-Key"))
	})
	w := placetest.New(t)
	w.Settings.Fence = []config.Target{{Origin: tg.origin, Secrets: []string{"PUSH"}}}
	w.Agent(`mkdir dist; echo report >'dist/-é x.pdf'; touch empty; truncate -s 6M large; truncate -s 6G huge; echo private >$ROOT/outside
		ln -s $ROOT/outside out; ln -s README in; ln -s $ROOT up; ln $ROOT/outside hard; mkfifo fifo; ln -s $ROOT ../linked`)
	type fields = map[string]any
	send := func(more fields) placetest.Output {
		request := fields{"method": "PUT", "origin": tg.origin, "worktree": w.Cut.Path}
		maps.Copy(request, more)
		return w.Boot(httpcall.WithFile).Run(request)
	}
	refused := func(more fields, reason string) {
		t.Helper()
		w.Expect(send(more), placetest.Output{"outcome": "refused", "reason": reason})
	}

	for file, reason := range map[string]string{
		"out": "symlink", "in": "symlink", "up/outside": "symlink", "hard": "more than one link", "fifo": "not a regular file",
		"dist": "is a directory", "none": "no such file", "huge": "larger than 5 GiB", "a\x00b": "NUL", "": "names none",
		w.Worktree + "/README": "absolute", "../default/README": `".."`, "dist/../README": `".."`,
	} {
		refused(fields{"file": file}, reason)
	}
	refused(fields{"file": "README", "method": "GET"}, "only with POST")
	refused(fields{"file": "README", "origin": "https://elsewhere.invalid:443"}, "the fence allows no call")
	refused(fields{"file": "app/task/README", "worktree": "/work"}, "has cut no Worktree")
	w.Cut.Path = "/work/app/linked"
	refused(fields{"file": "outside"}, "symlink")
	w.Cut.Path = "/work/app/task"
	if _, err := tg.prepare(`"method":"PUT","worktree":"/work","file":"README"`); err == nil || !strings.Contains(err.Error(), "only a Sandbox Effector") {
		t.Errorf("the effector's answer to a file is %v", err)
	}
	if calls := tg.calls.Load(); calls > 0 {
		t.Fatalf("%d refused requests were sent", calls)
	}

	headers := json.RawMessage(`{"content-type":[{"text":"application/pdf"}],"x-key":[{"secret":"PUSH"}]}`)
	w.Expect(send(fields{"file": "./dist/-é x.pdf", "headers": headers}), placetest.Output{"body": `application/pdf 7 7 "repor" [secret]`})
	w.Expect(send(fields{"file": "empty"}), placetest.Output{"body": `application/octet-stream 0 0 "" `})
	w.Sandbox.Repos = nil
	w.Expect(send(fields{"file": "app/task/large", "worktree": "/work"}), placetest.Output{"body": `application/octet-stream 6291456 6291456 "\x00\x00\x00\x00\x00" `})
}
