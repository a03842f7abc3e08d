package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

// everyReplica asks often enough for Envoy to try each authn.
func (w *world) everyReplica(what string, c system.Client, want int) {
	w.t.Helper()
	c.URL = w.dev.URL
	for range 12 {
		if got := w.do(c, "GET", api.GetWhoami.Path, "").Status; got != want {
			w.t.Fatalf("%s got %d, want %d", what, got, want)
		}
	}
}

func (w *world) rotate(name string) {
	w.t.Helper()
	old := w.as(name)
	equal(w.t, "standard output", w.jr2("caller", "rotate", name), "")
	w.everyReplica("the old value of "+name, old, http.StatusUnauthorized)
	w.everyReplica("the new value of "+name, w.as(name), http.StatusOK)
}

func TestARotatedOrRemovedTokenIsDead(t *testing.T) {
	t.Parallel()
	w := copyOf(t, basic).up("--replicas", "2")
	first, bystander := w.as("starter"), w.as("bystander")
	w.rotate("starter")
	w.rotate("instance")
	w.everyReplica("another token", bystander, http.StatusOK)
	contains(t, w.jr2Fails(1, "caller", "rotate", "startr"), `did you mean "starter"?`)

	// Rotations go on from before each converge until after it.
	for round := range 2 {
		printed := len(w.dev.Console())
		check(t, w.Write("workflows/extra.yaml", fmt.Sprintf("initial: s%d\nstates: {s%[1]d: {type: final}}\n", round)))
		w.await(func() error {
			w.rotate("starter")
			return lacks(w.dev.Console()[printed:], "converged: Assembly")
		})
	}
	equal(t, "a converge failed", strings.Contains(w.dev.Console(), "not converged"), false)

	// A mistake in the folder holds up no rotation.
	w.printsAfter("not converged", func() { check(t, w.Replace("jr2.yaml", "    bystander:", "    bystander_:")) })
	w.rotate("starter")

	w.edit("jr2.yaml", "    bystander_:", "    onlooker:")
	w.everyReplica("a removed name", bystander, http.StatusUnauthorized)
	w.everyReplica("the first value", first, http.StatusUnauthorized)

	last := w.as("starter")
	check(t, w.dev.Stop())
	w.jr2("caller", "rotate", "starter")
	w.up()
	w.everyReplica("a value that was rotated while stopped", last, http.StatusUnauthorized)
	w.everyReplica("its successor", w.as("starter"), http.StatusOK)
}
