package app_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"jr2.local/effector/internal/app"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
)

func TestAFollowUpGoesOnlyToAKindsHost(t *testing.T) {
	var posts atomic.Int64
	ofEffects := newTarget(t, func(http.ResponseWriter, *http.Request) { t.Error("a follow-up reached an Effect's origin") })
	ofKind := newTarget(t, func(w http.ResponseWriter, r *http.Request) {
		if posts.Add(1); strings.HasSuffix(r.URL.Path, "/hang-up") {
			panic(http.ErrAbortHandler)
		}
		http.Redirect(w, r, ofEffects, http.StatusTemporaryRedirect)
	})
	settings := config.Effector{Fence: []config.Target{{Origin: ofEffects}}, FollowUps: []string{ofKind}}
	address := servicetest.Start(t, api.Effector, servicetest.Files(t, api.Effector, settings, config.Files{}), app.Setup).InternalAddress()

	for url, status := range map[string]int{
		ofKind + "/credential": http.StatusTemporaryRedirect, ofKind + "/credential/hang-up": 0, ofEffects + "/credential": 0, "\n/credential": 0,
	} {
		got, err := wire.CallOnce(t.Context(), servicetest.Client(api.Hookdoor, address), api.PostFollowUp, api.FollowUp{URL: url, JSON: []byte("{}")})
		if err != nil || got.Status != status || (got.Failure == "") != (status != 0) || strings.Contains(got.Failure, "credential") {
			t.Errorf("%q: %+v, %v", url, got, err)
		}
	}
	_, err := wire.CallOnce(t.Context(), servicetest.Client(api.Runhost, address), api.PostFollowUp, api.FollowUp{URL: ofKind, JSON: []byte("{}")})
	if err == nil || posts.Load() != 2 {
		t.Errorf("runhost's follow-up got %v, and the host has had %d posts, want a refusal and 2", err, posts.Load())
	}
}
