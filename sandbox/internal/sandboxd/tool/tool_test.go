package tool

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"jr2.local/sandbox/internal/sandboxd/code"
)

func TestEditIsReplaceAllWhateverTheLineEnds(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("aé\n")))
		content := text.Draw(t, "content") + "\n" + text.Draw(t, "last")
		before := text.Filter(func(s string) bool { return s != "" }).Draw(t, "before")
		after, end := text.Draw(t, "after"), rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")

		d := document{text: strings.ReplaceAll(content, "\n", end)}
		count := d.replace(before, after)
		if want := strings.ReplaceAll(strings.ReplaceAll(content, before, after), "\n", end); d.text != want || count != strings.Count(content, before) {
			t.Fatalf("got %q after %d, want %q", d.text, count, want)
		}
	})
}

func FuzzDocument(f *testing.F) {
	for _, seed := range []string{"\xff\xfea\x00\r\x00\n\x00", "\xfe\xff\x00a", "\xff\xfe\x00\xd8", "\uFEFFa\r\nb\na\r\r\n\xe9"} {
		f.Add([]byte(seed), "a")
	}
	f.Fuzz(func(t *testing.T, data []byte, before string) {
		d, isText := parseDocument(data)
		if !isText || before == "" {
			return
		}
		if !bytes.Equal(d.bytes(), data) {
			t.Fatalf("%q is saved as %q", data, d.bytes())
		}
		if want := strings.Count(lf(d.text), lf(before)); d.replace(before, "x\n") != want {
			t.Errorf("%q does not have %q %d times", data, before, want)
		}
	})
}

func TestWalkIgnoresWhatGitDoes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	files := map[string]string{
		".gitignore":   "\uFEFF# note\r\n*.o  \r\n!keep.o\n/top\nbuild/\ndoc/*.md\ngen/**\n!gen/kept\n\\#x\n{a,b}\n**/deep/x\n[cd]?\n",
		"s/.gitignore": "!*.o\n/here\n",
	}
	for name := range strings.FieldsSeq("a.o keep.o top s/top build/f t/build doc/a.md doc/s/a.md gen/f gen/kept #x a {a,b} t/deep/x c1 s/b.o s/here s/t/here") {
		files[name] = ""
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o777) != nil || os.WriteFile(path, []byte(content), 0o666) != nil {
			t.Fatal("cannot write", name)
		}
	}
	git := exec.Command("sh", "-c", "git init -q && git ls-files --others --exclude-per-directory=.gitignore")
	git.Dir = dir
	listed, err := git.Output()
	folder, folderErr := code.OpenFolder(dir)
	if err != nil || folderErr != nil {
		t.Fatal(err, folderErr)
	}
	var got []string
	err = place{Folder: folder, name: "."}.walk(t.Context(), func(name string) bool {
		got = append(got, name)
		return true
	})
	if want := strings.Fields(string(listed)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}

func FuzzIgnore(f *testing.F) {
	f.Add("*.o\n!/a/**\n[\n\\", "b.o")
	f.Fuzz(func(t *testing.T, content, name string) {
		if !strings.Contains(name, "/") && name != "" && utf8.ValidString(name) && ignored(parseIgnore(".", content+"\n!*\n"), name, false) {
			t.Errorf("the last rule did not win for %q", name)
		}
	})
}
