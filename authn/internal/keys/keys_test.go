package keys

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"jr2.local/kit/api"
	"jr2.local/kit/cache"
	"jr2.local/kit/config"
	"jr2.local/kit/issuertest"
	"jr2.local/kit/local"
	"jr2.local/kit/service"
	"jr2.local/kit/servicetest"
)

// world is an issuer and two replicas' Rings of it, on one Redis and a clock that the test moves.
type world struct {
	t       *testing.T
	issuer  *issuertest.Issuer
	redis   *cache.Redis
	rings   [2]*Ring
	elapsed atomic.Int64
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, issuer: issuertest.New()}
	t.Cleanup(w.issuer.Close)
	url := config.Files{config.RedisURLFile: []byte(local.TestRedis(t).URL)}
	files := servicetest.Files(t, api.Authn, config.Common{CABundle: w.issuer.CABundle()}, url)
	s := servicetest.Start(t, api.Authn, files, func(_ context.Context, s *service.Service) (err error) {
		for _, route := range api.Routes() {
			if route.Owner == api.Authn {
				s.Handle(route, nil)
			}
		}
		w.redis, err = cache.Open(s)
		return err
	})
	for i := range w.rings {
		c := &Cache{Redis: w.redis, Files: s.Files, Roots: s.Roots, Now: w.now}
		w.rings[i] = c.Rings([]config.Issuer{{Issuer: w.issuer.Name}})[0]
	}
	return w
}

func (w *world) now() time.Time { return time.Unix(2e9, w.elapsed.Load()) }

// pass moves the clock, and ends the claim that Redis would have let expire meanwhile.
func (w *world) pass(d time.Duration) {
	w.elapsed.Add(int64(d))
	w.redis.Client.Del(w.t.Context(), w.rings[0].redisKey()+":turn")
}

// expect wants a verdict from both replicas, and that many tries of the issuer in all.
func (w *world) expect(token, want string, tries int64) (until time.Time) {
	w.t.Helper()
	signed, err := jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{jose.RS256})
	if err != nil {
		w.t.Fatal(err)
	}
	for i, ring := range w.rings {
		got := "good"
		if _, until, err = ring.Verify(w.t.Context(), signed); errors.Is(err, ErrUnavailable) {
			got = "unavailable"
		} else if err != nil {
			got = "bad"
		}
		if got != want || w.issuer.Discoveries.Load() != tries {
			w.t.Fatalf("replica %d: %s after %d tries, want %s after %d", i, got, w.issuer.Discoveries.Load(), want, tries)
		}
	}
	return until
}

func TestRotatedKeysArriveAndRemovedOnesExpire(t *testing.T) {
	w := newWorld(t)
	first := w.issuer.Token(nil)
	if until := w.expect(first, "good", 1); !until.Equal(w.now().Add(freshFor)) {
		t.Errorf("fresh keys hold until %v", until)
	}
	w.issuer.Rotate()
	second := w.issuer.Token(nil)
	w.pass(cooldown - 1)
	w.expect(second, "bad", 1)
	w.pass(1)
	w.expect(second, "good", 2)
	w.expect(first, "bad", 2)

	w.issuer.Rotate()
	w.pass(freshFor - 1)
	w.expect(second, "good", 2)
	w.pass(1)
	w.expect(second, "bad", 3)
}

func TestAKeyThatOneReplicaFindsWithdrawnEndsOnAll(t *testing.T) {
	w := newWorld(t)
	old := w.issuer.Token(nil)
	w.expect(old, "good", 1)
	w.issuer.Rotate()
	w.pass(cooldown)
	w.expect(old, "good", 1)
	<-w.rings[0].refresh(t.Context())
	w.pass(lookEvery)
	w.expect(old, "bad", 2)
}

func TestStaleKeysServeForADayWhileTheIssuerIsDown(t *testing.T) {
	w := newWorld(t)
	old := w.issuer.Token(nil)
	w.expect(old, "good", 1)
	w.issuer.Down.Store(true)
	w.issuer.Rotate()
	w.pass(freshFor)
	if until := w.expect(old, "good", 2); !until.Equal(w.now().Add(cooldown)) {
		t.Errorf("stale keys hold until %v", until)
	}
	w.expect(w.issuer.Token(nil), "unavailable", 2)
	w.pass(staleFor - freshFor - 1)
	w.expect(old, "good", 3)
	w.pass(1)
	w.expect(old, "unavailable", 3)

	w.issuer.Down.Store(false)
	w.pass(cooldown)
	w.expect(w.issuer.Token(nil), "good", 4)
}

func TestAReplicaFetchesWhenTheOneThatClaimedIsSilent(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.redis.Client.Set(t.Context(), w.rings[0].redisKey()+":turn", "", 0)
	<-w.rings[0].refresh(t.Context())
	w.expect(w.issuer.Token(nil), "good", 1)
}

func TestAFetchTakesOnlyPublicSigningKeysWithinItsBounds(t *testing.T) {
	t.Parallel()
	pair, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	mixed, err := json.Marshal(map[string][]any{"keys": {
		map[string]string{"kty": "later"}, jose.JSONWebKey{Key: []byte("secret"), KeyID: "shared"}, jose.JSONWebKey{Key: pair, KeyID: "private"},
		jose.JSONWebKey{Key: pair.Public(), KeyID: "sealing", Use: "enc"}, jose.JSONWebKey{Key: pair.Public(), KeyID: "good"},
	}})
	if err != nil {
		t.Fatal(err)
	}
	plain := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(mixed) }))
	defer plain.Close()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/downgrade":
			http.Redirect(w, r, plain.URL, http.StatusFound)
		case "/huge":
			_, _ = io.WriteString(w, strings.Repeat(" ", maxDocument)+string(mixed))
		case "/silent":
			<-r.Context().Done()
		default:
			_, _ = io.WriteString(w, `{"issuer":"https://other.example.com"}`)
		}
	}))
	defer server.Close()
	roots := server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs

	if keys, err := fetch(t.Context(), origin{JWKS: plain.URL}, roots); len(keys) != 1 || keys[0].KeyID != "good" {
		t.Errorf("got %v, error %v", keys, err)
	}
	for from, want := range map[origin]string{
		{JWKS: server.URL + "/downgrade"}: "only over https", {JWKS: server.URL + "/huge"}: "too large",
		{JWKS: server.URL + "/silent"}: "deadline", {JWKS: server.URL}: "no key set", {Issuer: server.URL}: "did not match",
	} {
		if _, err := fetch(t.Context(), from, roots); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v: got the error %v, want %q", from, err, want)
		}
	}
	if _, err := fetch(t.Context(), origin{JWKS: server.URL}, nil); !strings.Contains(fmt.Sprint(err), "certificate") {
		t.Errorf("with no caBundle: %v", err)
	}
}
