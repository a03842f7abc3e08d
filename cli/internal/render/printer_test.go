package render

import (
	"strings"
	"sync"
	"testing"
)

// Each feed that `jr2 logs -f` follows reports an outage from a goroutine of its own.
func TestNotesFromManyGoroutinesAreAllWritten(t *testing.T) {
	var out strings.Builder
	p := New(&out)
	var notes sync.WaitGroup
	for range 50 {
		notes.Go(func() { p.Note("Trying again") })
	}
	notes.Wait()
	if want := strings.Repeat("Trying again\n", 50); out.String() != want || p.Err() != nil {
		t.Errorf("wrote %q with error %v", out.String(), p.Err())
	}
}
