package app_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"jr2.local/authn/internal/app"
	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/kit/issuertest"
	"jr2.local/kit/local"
	"jr2.local/kit/servicetest"
)

type claims = issuertest.Claims

func bearer(token string) string { return "Authorization: Bearer " + token }

// fleet is a door with three replicas of authn on one Redis.
type fleet struct {
	*door
	redis    *local.TestServer
	client   *redis.Client
	config   config.Authn
	replicas []servicetest.Replica
}

func newFleet(t *testing.T) *fleet {
	t.Helper()
	f := &fleet{door: newDoor(t), redis: local.TestRedis(t), config: defaultSettings()}
	options, err := redis.ParseURL(f.redis.URL)
	must(t, err)
	f.client = redis.NewClient(options)
	t.Cleanup(func() { _ = f.client.Close() })
	f.authn.Stop()
	f.settings.AuthnGRPC = append(f.settings.AuthnGRPC, freeAddress(t), freeAddress(t))
	return f
}

// trust starts an issuer whose group ops may read.
func (f *fleet) trust() *issuertest.Issuer {
	issuer := issuertest.New()
	f.t.Cleanup(issuer.Close)
	f.config.CABundle = issuer.CABundle()
	f.config.Issuers = append(f.config.Issuers, config.Issuer{
		Issuer: issuer.Name, Audience: issuertest.Audience, Groups: map[string]caller.May{"ops": {caller.Read: {All: true}}},
	})
	return issuer
}

func (f *fleet) files() config.Files {
	files := authnFiles(f.t, f.config, ciToken)
	files[config.RedisURLFile] = []byte(f.redis.URL)
	return files
}

// restart replaces the replicas with ones that remember nothing, and the first time starts Envoy too.
func (f *fleet) restart() {
	first := f.replicas == nil
	for _, replica := range f.replicas {
		replica.Stop()
	}
	f.replicas = nil
	for _, address := range f.settings.AuthnGRPC {
		if !first {
			f.awaitHealth(address, false)
		}
		f.replicas = append(f.replicas, servicetest.Start(f.t, api.Authn, f.files(), (&app.Options{GRPC: address}).Setup))
	}
	if first {
		f.settings.Upstreams[api.Authn] = []string{f.replicas[0].Address()}
		f.open()
	}
	for _, address := range f.settings.AuthnGRPC {
		f.awaitHealth(address, true)
	}
}

func (f *fleet) converge() {
	for _, replica := range f.replicas {
		replica.Reconfigure(f.t, f.files())
	}
}

// flood sends n requests, 12 at a time, and counts their statuses. Envoy asks the replicas in turn.
func (f *fleet) flood(n int, line string, headers func(i int) []string) map[int]int {
	var mu sync.Mutex
	var clients sync.WaitGroup
	statuses := map[int]int{}
	for first := range 12 {
		clients.Go(func() {
			for i := first; i < n; i += 12 {
				got, err := f.try(line, headers(i)...)
				if err != nil {
					f.t.Error(err)
				}
				mu.Lock()
				statuses[got.Status]++
				mu.Unlock()
			}
		})
	}
	clients.Wait()
	return statuses
}

// all wants that status for a token from every replica.
func (f *fleet) all(what, token string, want int) {
	f.t.Helper()
	// Envoy's workers hear that a replica is ready a moment after its admin page does.
	servicetest.Eventually(f.t, "every replica is asked", func() bool {
		before := f.checks()
		if got := f.flood(12, "GET /runs", func(int) []string { return []string{bearer(token)} }); got[want] != 12 {
			f.t.Errorf("%s: got the statuses %v, want only %d", what, got, want)
			return true
		}
		after := f.checks()
		return !slices.ContainsFunc(f.settings.AuthnGRPC, func(address string) bool { return after[address] < before[address]+2 })
	})
}

// checks counts the requests that Envoy has sent to each address.
func (f *fleet) checks() map[string]int {
	counts := map[string]int{}
	for _, match := range regexp.MustCompile(`::([\d.:]+)::rq_total::(\d+)`).FindAllStringSubmatch(f.admin("/clusters"), -1) {
		counts[match[1]], _ = strconv.Atoi(match[2])
	}
	return counts
}

// withHeader gives a token another header, and keeps its signature.
func withHeader(token string, header claims) string {
	return issuertest.Segment(header) + strings.TrimLeftFunc(token, func(r rune) bool { return r != '.' })
}

func TestThreeReplicasFetchKeysOnce(t *testing.T) {
	f := newFleet(t)
	flooded, slow := f.trust(), f.trust()
	f.restart()
	if flooded.Discoveries.Load() != 0 {
		t.Error("an issuer was asked before any JWT of it came")
	}

	began, token := time.Now(), flooded.Token(nil)
	statuses := f.flood(1000, "GET /runs", func(i int) []string {
		return []string{bearer(withHeader(token, claims{"alg": "RS256", "kid": fmt.Sprint("unknown-", i)}))}
	})
	allowed := 1 + int64(time.Since(began)/(30*time.Second))
	if statuses[http.StatusUnauthorized] != 1000 || flooded.Fetches.Load() > allowed || flooded.Discoveries.Load() > allowed {
		t.Errorf("got the statuses %v after %d discoveries and %d fetches", statuses, flooded.Discoveries.Load(), flooded.Fetches.Load())
	}
	f.all("a good JWT after the flood", token, http.StatusOK)

	slow.Delay.Store(int64(300 * time.Millisecond))
	f.all("while another replica fetches", slow.Token(nil), http.StatusOK)
	if got := slow.Fetches.Load(); got != 1 {
		t.Errorf("the replicas raced to %d fetches", got)
	}
}

func TestSignInOutlastsRedisAndTheIssuer(t *testing.T) {
	f := newFleet(t)
	cached, never, late := f.trust(), f.trust(), f.trust()
	f.restart()
	f.all("at first", cached.Token(nil), http.StatusOK)

	cached.Close()
	never.Down.Store(true)
	f.restart()
	f.all("with keys in Redis", cached.Token(nil), http.StatusOK)
	f.all("with no keys", never.Token(nil), http.StatusServiceUnavailable)
	f.all("expired, with no keys", never.Token(claims{"exp": 1}), http.StatusUnauthorized)
	if got := f.send("GET /runs", bearer(never.Token(nil))); got.Header.Get("Retry-After") == "" || never.Discoveries.Load() != 1 {
		t.Errorf("after %d tries of a failing issuer: %+v", never.Discoveries.Load(), got)
	}

	f.redis.Stop()
	f.config.CORS = nil
	f.converge()
	f.all("with keys in memory, after a converge", cached.Token(nil), http.StatusOK)
	f.all("with no Redis", late.Token(nil), http.StatusOK)
	f.all("again with no Redis", late.Token(claims{"sub": "user-2"}), http.StatusOK)
	if got := late.Fetches.Load(); got > 3 {
		t.Errorf("three replicas made %d fetches", got)
	}

	f.config.Issuers = nil
	token := late.Token(nil)
	f.all("before the issuer is removed", token, http.StatusOK)
	f.converge()
	f.all("after the issuer is removed", token, http.StatusUnauthorized)
}

func TestKeysThatAnotherWroteIntoRedisAdmitNobody(t *testing.T) {
	f := newFleet(t)
	victim, other := f.trust(), f.trust()
	f.restart()
	entry := func(issuer *issuertest.Issuer) (key, value string) {
		f.all("at first", issuer.Token(nil), http.StatusOK)
		for _, key := range f.client.Keys(t.Context(), "jwks:*").Val() {
			if value := f.client.Get(t.Context(), key).Val(); strings.Contains(value, issuer.Key().ID) {
				return key, value
			}
		}
		t.Fatal("Redis holds no keys of the issuer")
		return "", ""
	}
	key, _ := entry(victim)
	_, copied := entry(other)
	forged := other.Token(claims{"iss": victim.Name})
	edited := strings.Replace(copied, other.Name, victim.Name, 1)

	for name, value := range map[string]string{"another issuer's": copied, "edited": edited, "unsigned": edited[sha256.Size:]} {
		must(t, f.client.FlushAll(t.Context()).Err())
		must(t, f.client.Set(t.Context(), key, value, 0).Err())
		f.restart()
		f.all(name+" keys, and a JWT that fits them", forged, http.StatusUnauthorized)
		f.all(name+" keys, and a good JWT", victim.Token(nil), http.StatusOK)
	}
}

func TestBadJWTsAreRefusedAlike(t *testing.T) {
	f := newFleet(t)
	issuer, other := f.trust(), f.trust()
	f.restart()
	good, key, now := issuer.Token(nil), issuer.Key(), time.Now().Unix()
	unsigned := func(algorithm string) string {
		return withHeader(good[:strings.LastIndex(good, ".")], claims{"alg": algorithm, "kid": key.ID})
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	must(t, err)
	withPublicKey := func(secret []byte) string {
		mac := hmac.New(sha256.New, secret)
		mac.Write([]byte(unsigned("HS256")))
		return unsigned("HS256") + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
	}
	for name, token := range map[string]string{
		"alg none":              unsigned("none") + ".",
		"no signature":          unsigned("RS256") + ".",
		"HS256 with DER":        withPublicKey(public),
		"HS256 with PEM":        withPublicKey(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})),
		"another issuer's key":  other.Token(claims{"iss": issuer.Name}),
		"a slash more":          issuer.Token(claims{"iss": issuer.Name + "/"}),
		"a list for an issuer":  issuer.Token(claims{"iss": []string{issuer.Name}}),
		"another audience":      issuer.Token(claims{"aud": []string{"a", "b"}}),
		"no audience":           issuer.Token(claims{"aud": nil}),
		"expired":               issuer.Token(claims{"exp": now - 31}),
		"no expiry":             issuer.Token(claims{"exp": nil}),
		"not yet":               issuer.Token(claims{"nbf": now + 240}),
		"no sub":                issuer.Token(claims{"sub": nil}),
		"a control character":   issuer.Token(claims{"sub": "a\x1b[2J"}),
		"a long sub":            issuer.Token(claims{"sub": strings.Repeat("x", 513)}),
		"over the header limit": issuer.Token(claims{"pad": strings.Repeat("x", 16<<10)}),
		"twice":                 good + "\r\n" + bearer(good),
	} {
		if got := f.send("GET /runs", bearer(token)); got.Status != http.StatusUnauthorized || got.Body != `{"error":"unauthorized"}` {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	huge := issuer.Token(claims{"pad": strings.Repeat("x", 48<<10)})
	f.refused("64 KiB", f.send("GET /runs", bearer(huge)), http.StatusRequestHeaderFieldsTooLarge, "")
	f.all("a good JWT", good, http.StatusOK)
}

func TestAJWTBecomesACaller(t *testing.T) {
	f := newFleet(t)
	issuer, other := f.trust(), f.trust()
	f.config.Issuers[0].Login = true
	f.config.Issuers[0].Groups["builders"] = caller.May{caller.Start: {Items: []caller.Item{{Workflow: "release"}}}}
	f.config.Issuers = append(f.config.Issuers, config.Issuer{
		Issuer: issuer.Name, Audience: "robots", Groups: map[string]caller.May{"ops": {caller.Cancel: {All: true}}},
	})
	f.config.Directory = caller.Directory{
		People: map[string]caller.Person{issuer.Name + ":user-2": {Name: "reviewer-1", Groups: []string{"leads"}}},
		Groups: map[string]caller.May{"leads": {caller.Answer: {All: true}}},
	}
	f.restart()

	for want, token := range map[string]string{
		`"name":"user-1","issuer":"A","shown":"a@example.com","person":"A:user-1","groups":["builders","ops"],"may":{"read":"all","start":["release"]},`: issuer.Token(
			claims{"aud": []string{"x", "jr2"}, "email": "a@example.com", "groups": []any{"ops", "builders", "ops", "a\nb", claims{}}}),
		`"name":"user-2","issuer":"A","person":"reviewer-1","groups":["leads","ops"],"may":{"answer":"all","read":"all"},`: issuer.Token(
			claims{"sub": "user-2", "groups": "ops", "email": "\u202ea"}),
		`"name":"user-2","issuer":"B","person":"B:user-2","groups":["leads"],"may":{},"why":"no value of the token's \"groups\"`: other.Token(
			claims{"sub": "user-2", "groups": "leads"}),
		`"groups":["ops"],"may":{"cancel":"all"},`:           issuer.Token(claims{"aud": "robots", "groups": "ops"}),
		`"may":{},"why":"the token has no \"groups\" claim;`: issuer.Token(claims{"exp": time.Now().Add(time.Hour).UnixMilli()}),
	} {
		got := f.send("GET /whoami", bearer(token)).Body
		if !strings.Contains(strings.NewReplacer(issuer.Name, "A", other.Name, "B").Replace(got), want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	expiry := time.Now().Add(time.Hour).Unix()
	first, second := f.caller(f.send("GET /runs", bearer(issuer.Token(claims{"exp": expiry})))), f.caller(f.send("GET /runs", bearer(other.Token(nil))))
	if first.ID() == second.ID() || first.Person == second.Person || first.Until.Unix() != expiry {
		t.Errorf("one sub of two issuers arrived as %+v and %+v", first, second)
	}
	if got, want := f.send("GET /console/config").Body, `{"login":[{"issuer":"`+issuer.Name+`","clientId":"jr2"}]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
