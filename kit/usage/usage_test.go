package usage_test

import (
	"errors"
	"flag"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"jr2.local/kit/usage"
)

// Properties draw the same cases on every run, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestACommandKeepsItsTailAndABoundedLog(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		characters := rapid.SampledFrom([]int{0, 1, 7, 4096, 100_000}).Draw(t, "tail")
		out, fields := usage.ForCommand(characters)
		var written strings.Builder
		for range rapid.IntRange(0, 4).Draw(t, "writes") {
			text := strings.Repeat(rapid.SampledFrom([]string{"a\n", "é", "😀x"}).Draw(t, "text"), rapid.SampledFrom([]int{1, 50, 40_000}).Draw(t, "times"))
			_, _ = out.Write([]byte(text))
			written.WriteString(text)
		}
		all := written.String()
		tail := fields()["tail"].(string)
		if !strings.HasSuffix(all, tail) || utf8.RuneCountInString(tail) != min(characters, utf8.RuneCountInString(all)) {
			t.Fatalf("the tail is %.50q", tail)
		}
		log, has := fields()["log"].(string)
		if has == (tail == all) || len(log) > 256<<10 || !utf8.ValidString(log) || has && len(all) <= 256<<10 && log != all {
			t.Fatalf("the log has %d of %d bytes", len(log), len(all))
		}
	})
}

func TestDiskCountsALinkedFileOnce(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.WriteFile(dir+"/a", []byte("text"), 0o600), os.Link(dir+"/a", dir+"/b"), os.Symlink("/usr", dir+"/c")); err != nil {
		t.Fatal(err)
	}
	if bytes, files := usage.Disk([]string{dir}, nil); files != 3 || bytes < 3*512 {
		t.Errorf("Disk() = %d bytes in %d files, want the folder, the file and the symlink", bytes, files)
	}
}
