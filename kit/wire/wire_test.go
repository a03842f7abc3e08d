package wire_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
)

func explain(_ context.Context, err error) *api.Error {
	refusal, _ := errors.AsType[*api.Error](err)
	return refusal
}

// serve runs a handler of the effector's behind meddle, which stands for the network.
func serve(t *testing.T, handle func(http.ResponseWriter, *http.Request) error, meddle func(http.HandlerFunc) http.HandlerFunc) string {
	t.Helper()
	var handler http.HandlerFunc = func(w http.ResponseWriter, r *http.Request) {
		if handle(w, r) != nil {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
	if meddle != nil {
		handler = meddle(handler)
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func effector() *wire.Server {
	return wire.NewServer(servicetest.Keyring.Files(api.Effector).WireKey, explain)
}

func stopper(calls *atomic.Int32, refusal error) func(http.ResponseWriter, *http.Request) error {
	return wire.Handler(effector(), api.StopEffect, func(_ context.Context, stop api.EffectStop) (api.EffectState, error) {
		calls.Add(1)
		return api.EffectState{State: stop.ID}, refusal
	})
}

func stop(t *testing.T, party api.Service, addresses ...string) (api.EffectState, error) {
	return wire.Call(t.Context(), servicetest.Client(party, addresses...), api.StopEffect, api.EffectStop{ID: "first"})
}

func TestOnlyTheRoutesOwnCallerIsServed(t *testing.T) {
	var calls atomic.Int32
	address := serve(t, stopper(&calls, nil), nil)
	if answer, err := stop(t, api.Runhost, address); err != nil || answer.State != "first" {
		t.Fatalf("runhost got %v, %v", answer, err)
	}
	_, err := stop(t, api.Hookdoor, address)
	if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Status != http.StatusForbidden {
		t.Errorf("hookdoor got %v, want a 403", err)
	}
	if _, err := stop(t, api.ConsoleAPI, address); !errors.Is(err, wire.ErrNotSent) {
		t.Errorf("a party with no key got %v", err)
	}
	if calls.Load() != 1 {
		t.Errorf("the handler ran %d times, want 1", calls.Load())
	}
}

func TestAChangedMessageIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		meddle func(http.HandlerFunc) http.HandlerFunc
		calls  int32
	}{
		"body": {func(next http.HandlerFunc) http.HandlerFunc {
			return func(w http.ResponseWriter, r *http.Request) {
				r.Body = io.NopCloser(strings.NewReader(`{"id":"other"}`))
				next(w, r)
			}
		}, 0},
		"sender": {func(next http.HandlerFunc) http.HandlerFunc {
			return func(w http.ResponseWriter, r *http.Request) {
				r.Header.Set("X-Jr2-From", "hookdoor")
				next(w, r)
			}
		}, 0},
		"replay": {func(next http.HandlerFunc) http.HandlerFunc {
			return func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				for _, out := range []http.ResponseWriter{httptest.NewRecorder(), w} {
					r.Body = io.NopCloser(bytes.NewReader(body))
					next(out, r)
				}
			}
		}, 1},
		"answer": {func(next http.HandlerFunc) http.HandlerFunc {
			return func(w http.ResponseWriter, r *http.Request) {
				next(w, r)
				_, _ = w.Write([]byte(" "))
			}
		}, 1},
	} {
		var calls atomic.Int32
		_, err := stop(t, api.Runhost, serve(t, stopper(&calls, nil), c.meddle))
		if err == nil || errors.Is(err, wire.ErrNotSent) || calls.Load() != c.calls {
			t.Errorf("a changed %s: error %v after %d calls, want a failure after %d", name, err, calls.Load(), c.calls)
		}
	}
}

func TestACallPassesOverReplicasThatAreAwayOrBusy(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	away := gone.Listener.Addr().String()
	if _, err := stop(t, api.Runhost, away); !errors.Is(err, wire.ErrNotSent) {
		t.Errorf("a closed port gave %v, want ErrNotSent", err)
	}
	var calls atomic.Int32
	busy, good := serve(t, stopper(&calls, api.Unavailable("busy", nil)), nil), serve(t, stopper(&calls, nil), nil)
	for range 20 {
		if _, err := stop(t, api.Runhost, away, busy, good); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAStreamArrivesWholeBesideItsRequest(t *testing.T) {
	address := serve(t, wire.StreamHandler(effector(), api.CheckMac, func(_ context.Context, q api.MacQuery, body io.Reader) (api.MacVerdict, error) {
		data, err := io.ReadAll(body)
		return api.MacVerdict{Match: q.Algorithm == "NAME" && string(data) == "v0:é"}, err
	}), nil)
	verdict, err := wire.Stream(t.Context(), servicetest.Client(api.Hookdoor, address), api.CheckMac, api.MacQuery{Algorithm: "NAME"}, []byte("v0:"), []byte("é"))
	if err != nil || !verdict.Match {
		t.Errorf("Stream() = %v, %v", verdict, err)
	}
}
