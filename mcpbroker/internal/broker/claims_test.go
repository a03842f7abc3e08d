package broker

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestAClaimOutlastsItsGrant(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var c claims
		now, held := time.Unix(0, 0), map[string]time.Time{}
		minutes := rapid.Map(rapid.IntRange(0, 15), func(n int) time.Duration { return time.Duration(n) * time.Minute })
		for _, id := range rapid.SliceOf(rapid.SampledFrom([]string{"a", "b", "c", "d"})).Draw(t, "ids") {
			now = now.Add(minutes.Draw(t, "wait"))
			expires := now.Add(minutes.Draw(t, "lifetime"))
			until, seen := held[id]
			if taken := c.take(id, expires, now); !seen && !taken || taken && !now.After(until) {
				t.Fatalf("take(%s) at %v = %v, though it is held until %v", id, now, taken, until)
			}
			if expires.Add(claimMargin).After(until) {
				held[id] = expires.Add(claimMargin)
			}
		}
	})
}

func TestOldClaimsAreForgotten(t *testing.T) {
	var c claims
	now := time.Unix(0, 0)
	for i, id := range []string{"a", "b", "c"} {
		at := now.Add(time.Duration(i) * time.Hour)
		c.take(id, at, at)
	}
	if c.has("a") || !c.has("c") {
		t.Errorf("claims = %v and %v, want the oldest gone", c.older.ids, c.newer.ids)
	}
}
