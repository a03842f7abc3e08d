package identify

import (
	"testing"
	"time"

	"jr2.local/kit/caller"
)

func TestAPassEndsAtItsExpiry(t *testing.T) {
	now := time.Unix(1_000_000, 0)
	p := Passes{
		key: []byte("key"), digests: map[string]digest{"a.b": {1}}, holders: map[string]caller.Caller{"a.b": {}},
		now: func() time.Time { return now },
	}
	for left, want := range map[time.Duration]bool{time.Second: true, 0: false} {
		if _, err := p.authenticate(t.Context(), p.Link("a.b", now.Add(left))); (err == nil) != want {
			t.Errorf("with %s left: %v, want admitted = %v", left, err, want)
		}
	}
}
