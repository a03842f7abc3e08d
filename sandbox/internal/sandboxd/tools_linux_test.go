package sandboxd_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

func TestAccessPicksTheTools(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{})
	for access, want := range map[string]string{api.AccessWrite: "[read write edit bash grep glob]", api.AccessRead: "[read bash grep glob]", "": "[]"} {
		var names []string
		for _, tool := range call(b, api.ListTools, api.SandboxToolQuery{Access: access}).Tools {
			var schema struct {
				Properties object
				Required   []string
			}
			if err := json.Unmarshal(tool.InputSchema, &schema); err != nil || schema.Properties[schema.Required[0]] == nil {
				t.Errorf("%s has the schema %s", tool.Name, tool.InputSchema)
			}
			names = append(names, tool.Name)
		}
		like(t, names, want)
	}
	use := b.newUse("write", object{"path": "f", "content": ""})
	use.Access = api.AccessRead
	like(t, b.use(use), `!you have no tool "write"`)
}

type toolCase struct {
	tool      string
	arguments object
	want      string
}

func (b *box) check(cases []toolCase) {
	b.Helper()
	for _, c := range cases {
		like(b, b.tool(c.tool, c.arguments), c.want)
	}
}

func TestRead(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{})
	b.sh(`printf '\xef\xbb\xbfé\r\nb' > saved; printf 'caf\xe9\n' > latin; printf '\xff\xfeh\0i\0' > wide; printf 'a\0b' > binary
		printf '\x89PNG\r\n\x1a\n\0' > picture; seq 3000 > long; head -c 9000 /dev/zero | tr '\0' x > line; touch empty; truncate -s 17M huge
		mkdir d; touch d/f; ln -s $PWD/saved absolute`)
	b.check([]toolCase{
		{"read", object{"path": "saved"}, "1\té\n2\tb\n"},
		{"read", object{"path": "/work/absolute", "limit": 1}, "1\té\n[lines 1-1 of 2: read with offset 2 for more]\n"},
		{"read", object{"path": "latin"}, "1\tcaf\uFFFD\n[the file is not UTF-8…"},
		{"read", object{"path": "wide"}, "1\thi\n"},
		{"read", object{"path": "binary"}, "!binary is a binary file of 3 bytes…"},
		{"read", object{"path": "picture"}, "<image/png>"},
		{"read", object{"path": "long"}, "1\t1\n…2000\t2000\n[lines 1-2000 of 3000: read with offset 2001 for more]\n"},
		{"read", object{"path": "long", "offset": 3000}, "3000\t3000\n"},
		{"read", object{"path": "long", "offset": 3001}, "!the offset is past the end: the file has 3000 lines"},
		{"read", object{"path": "line"}, "1\txx… [jr2 cut this line of 9000 bytes…"},
		{"read", object{"path": "empty"}, "[the file is empty]"},
		{"read", object{"path": "huge"}, "!huge: the file is too large: it has 17 MiB, and the limit is 16 MiB…"},
		{"read", object{"path": "d"}, "f\n"},
		{"read", object{"path": "~/.gitconfig"}, "1\t[user]…"},
		{"read", object{"path": "no/such"}, "!no/such does not exist"},
		{"read", nil, "!the argument path is missing"},
		{"read", object{"path": 1}, "!the argument path cannot be a number"},
		{"read", object{"file": "long"}, `!…unknown field "file"`},
	})
}

func TestFileToolsStayInside(t *testing.T) {
	t.Parallel()
	b, outside := newBox(t, config.Sandbox{}), t.TempDir()
	b.sh("echo private > " + outside + "/key; ln -s " + outside + " out; ln -s " + outside + "/new dangling; mkfifo fifo .gitignore")
	b.check([]toolCase{
		{"read", object{"path": outside + "/key"}, "!… is outside …"},
		{"read", object{"path": "out/key"}, "!out/key is outside …"},
		{"read", object{"path": "/proc/self/environ"}, "!… is outside …"},
		{"write", object{"path": "out/new", "content": "x"}, "!out/new is outside …"},
		{"write", object{"path": "dangling", "content": "x"}, "!dangling is outside …"},
		{"write", object{"path": "../new", "content": "x"}, "!../new is outside …"},
		{"edit", object{"path": "out/key", "old_string": "private", "new_string": ""}, "!out/key is outside …"},
		{"grep", object{"pattern": "private"}, "[no match]\n"},
		{"glob", object{"pattern": "out/*"}, "!out is outside …"},
		{"read", object{"path": "fifo"}, "!fifo: it is not a regular file"},
		{"read", object{"path": "fifo/x"}, "!fifo/x: not a directory"},
		{"write", object{"path": "fifo", "content": "x"}, "!fifo exists, and is not a regular file"},
		{"write", object{"path": "fifo/x", "content": "x"}, "!fifo/x: …"},
	})
	like(t, len(must(os.ReadDir(outside))), "1")
}

func TestWriteAndEdit(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{})
	b.sh(`printf '\xef\xbb\xbfone\r\ntwo\r\nt\xe9o\r\n' > saved; chmod 751 saved; ln -s saved link; touch locked; chmod 444 locked`)
	b.check([]toolCase{
		{"write", object{"path": "a/b/é f", "content": "x x\n"}, "Wrote 4 bytes to a/b/é f."},
		{"write", object{"path": "a/b/é f"}, "!the argument content is missing"},
		{"write", object{"path": "a", "content": ""}, "!a exists, and is not a regular file"},
		{"write", object{"path": "locked", "content": ""}, "!locked is read-only"},
		{"edit", object{"path": "a/b/é f", "old_string": "x", "new_string": "y"}, "!a/b/é f has old_string 2 times…"},
		{"edit", object{"path": "a/b/é f", "old_string": "z", "new_string": "y"}, "!a/b/é f does not have old_string…"},
		{"edit", object{"path": "a/b/é f", "old_string": "x", "new_string": "y", "replace_all": true}, "Edited a/b/é f in 2 places."},
		{"read", object{"path": "a/b/é f"}, "1\ty y\n"},
		{"edit", object{"path": "link", "old_string": "two\nt", "new_string": "2\n3\nT"}, "Edited link at line 2."},
	})
	if got := string(must(os.ReadFile(b.work + "/saved"))); got != "\uFEFFone\r\n2\r\n3\r\nT\xe9o\r\n" {
		t.Errorf("the file holds %q", got)
	}
	like(t, b.sh("stat -c '%a %F' saved link; ls -A"), "751 regular file\n777 symbolic link\na\nlink\nlocked\nsaved")
}

func TestGrepAndGlob(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{})
	b.sh(`mkdir -p .git src/sub deps/x; printf 'deps/\r\n*.log\n!keep.log\n' > .gitignore; printf 'a\r\nNeedle\r\nb\r\nc\r\n' > src/a.go
		for f in .git/x deps/x/d.log src/x.log src/keep.log src/sub/b.ts; do echo needle. > $f; done; printf 'needle\0' > binary; seq 500 > n`)
	b.check([]toolCase{
		{"grep", object{"pattern": "needle"}, "src/keep.log:1:needle.\nsrc/sub/b.ts:1:needle.\n"},
		{"grep", object{"pattern": "^needle$", "ignore_case": true, "context": 1}, "src/a.go-1-a\nsrc/a.go:2:Needle\nsrc/a.go-3-b\n"},
		{"grep", object{"pattern": "e.", "literal": true, "glob": "*.ts", "files_only": true}, "src/sub/b.ts\n"},
		{"grep", object{"pattern": "needle", "path": "deps"}, "deps/x/d.log:1:needle.\n"},
		{"grep", object{"pattern": "needle", "path": "src/x.log"}, "src/x.log:1:needle.\n"},
		{"grep", object{"pattern": ".", "path": "n", "limit": 2}, "n:1:1\nn:2:2\n[there are more…"},
		{"grep", object{"pattern": "("}, "!error parsing regexp…set literal"},
		{"glob", object{"pattern": "**/*.{go,ts,log}"}, "src/a.go\nsrc/keep.log\nsrc/sub/b.ts\n"},
		{"glob", object{"pattern": "*", "path": "src"}, "src/a.go\nsrc/keep.log\n"},
		{"glob", object{"pattern": "/work/src/sub/*"}, "src/sub/b.ts\n"},
		{"glob", object{"pattern": "*.rs"}, "[no file matches]"},
		{"glob", object{"pattern": "["}, `!"[" is not a valid glob`},
	})
}

func TestBash(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{})
	b.check([]toolCase{
		{"bash", object{"command": "cat"}, "[no output]"},
		{"bash", object{"command": `printf 'a\xff'; printf b >&2; exit 3`}, "!a\uFFFDb\n[exit code 3]"},
		{"bash", object{"command": "sleep 1000", "timeout": 0.05}, "![jr2 killed the command: it passed its timeout of 0.05 s]"},
		{"bash", object{"command": "true", "timeout": 601}, "!timeout is in seconds, and at most 600"},
		{"bash", object{"command": "seq 3000"}, "[this is the end of 13.6 KiB of output: all of it is in " + b.tmp + "/.jr2/output/1.txt]\n1001\n…\n3000\n"},
		{"read", object{"path": b.tmp + "/.jr2/output/1.txt", "limit": 1}, "1\t1\n[lines 1-1 of 3000…"},
		{"bash", object{"command": "yes"}, "![this is the end of … its first and last 2 MiB are in …y\n[jr2 killed the command: it printed more than 64 MiB]"},
	})
	if long := b.sh("head -c 1000000 /dev/zero | tr '\\0' x"); len(long) > 51<<10 {
		t.Errorf("a result has %d bytes", len(long))
	}
	for _, ending := range []string{"", "; kill -KILL $PPID; wait"} {
		b.tool("bash", object{"command": "setsid sleep 1000 & echo $! > pid" + ending})
		if alive(b.awaitFile("pid")) {
			t.Errorf("a process is left after %q", ending)
		}
	}
}

func TestACallRunsAtMostOnce(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{})
	count := object{"command": "echo >> count; wc -l < count"}
	first := b.newUse("bash", count)
	like(t, b.use(first)+b.use(first), "1\n1\n")
	first.Resume = true
	like(t, b.use(first), "1\n")

	unseen := b.newUse("bash", count)
	unseen.Resume = true
	like(t, b.use(unseen), api.EffectNever)
	unseen.Resume = false
	like(t, b.use(unseen), api.EffectNever)
	_, err := try(b, api.UseTool, first)
	like(t, err, "…has gone on to a later call")

	overtaken := b.newUse("bash", count)
	call(b, api.EndTools, api.ToolsEnd{Conversation: "c", Seq: overtaken.Seq})
	like(t, b.use(overtaken), api.EffectNever)

	long := b.newUse("bash", object{"command": "echo $$ > pid; exec sleep 1000"})
	inBackground(b, api.UseTool, long)
	pid := b.awaitFile("pid")
	if call(b, api.EndTools, api.ToolsEnd{Conversation: "c", Seq: first.Seq}); !alive(pid) {
		t.Error("a late message stopped a later call")
	}
	call(b, api.EndTools, api.ToolsEnd{Conversation: "c", Seq: long.Seq})
	like(t, b.use(long), "![jr2 killed the command: the call was stopped]")
	like(t, strings.TrimSpace(b.tool("bash", count)), "2")
}

func TestNoCallRunsOrIsKeptAfterItsConversationIsOver(t *testing.T) {
	t.Parallel()
	b := newBox(t, config.Sandbox{})
	made := b.newUse("bash", object{"command": "echo made"})
	like(t, b.use(made), "made\n")
	for _, use := range []api.ToolUse{made, b.newUse("bash", object{"command": "echo overtaken"})} {
		call(b, api.EndTools, api.ToolsEnd{Conversation: use.Conversation, Seq: use.Seq, Over: true})
		like(t, b.use(use), api.EffectNever)
	}
}
