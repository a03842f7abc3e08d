package app_test

import (
	"net/http"
	"regexp"
	"strconv"
	"testing"
	"time"

	"jr2.local/kit/config"
)

// limited floods as one Caller, and wants no fewer than one bucket admitted and no more than the limit
// allows to that many buckets in the time that it took.
func (f *fleet) limited(what string, perSecond, buckets int, line string, headers func(i int) []string) {
	f.t.Helper()
	const sent = 300
	began := time.Now()
	got := f.flood(sent, line, headers)
	most := int(float64(perSecond*buckets) * (1 + time.Since(began).Seconds()))
	if admitted := got[http.StatusOK]; admitted < perSecond || admitted > most || admitted+got[http.StatusTooManyRequests] != sent {
		f.t.Errorf("%s: got the statuses %v, want from %d to %d admitted", what, got, perSecond, most)
	}
}

func TestEachCallerHasOneRateAcrossReplicas(t *testing.T) {
	f := newFleet(t)
	issuer := f.trust()
	f.config.OpenObservation = true
	f.config.RateLimit = config.RateLimit{Default: 10_000, Callers: map[string]int64{"token/ci": 5, "none/": 3, "jwt/" + issuer.Name + "#user-1": 4}}
	f.restart()
	asOperator := func(int) []string { return []string{bearer(instanceToken)} }
	// Neither a new claim nor a new JWT makes a new Caller.
	asClaimant := func(i int) []string { return []string{asCI, "jr2-on-behalf-of: " + strconv.Itoa(i)} }
	jwts := []string{issuer.Token(nil), issuer.Token(claims{"jti": "2"}), issuer.Token(claims{"jti": "3"})}

	if got := f.flood(600, "GET /runs", asOperator); got[http.StatusOK] != 600 {
		t.Errorf("under the default: %v", got)
	}
	trips := regexp.MustCompile(`cmdstat_evalsha:calls=(\d+)`).FindStringSubmatch(f.client.Info(t.Context(), "commandstats").Val())
	if n, _ := strconv.Atoi(trips[1]); n > 12 {
		t.Errorf("600 requests made %d trips to Redis", n)
	}

	f.limited("a token", 5, 1, "GET /runs", asClaimant)
	f.limited("a JWT", 4, 1, "GET /runs", func(i int) []string { return []string{bearer(jwts[i%len(jwts)])} })
	f.limited("strangers", 3, 1, "GET /workflows", func(int) []string { return nil })
	f.all("another sub", issuer.Token(claims{"sub": "user-2"}), http.StatusOK)

	got := f.send("GET /runs", asCI, "Origin: "+opsOrigin)
	for deadline := time.Now().Add(time.Minute); got.Status == http.StatusOK && time.Now().Before(deadline); {
		got = f.send("GET /runs", asCI, "Origin: "+opsOrigin)
	}
	f.refused("over the limit", got, http.StatusTooManyRequests, "rate limit of 5 a second")
	if got.Header.Get("Retry-After") != "1" || got.Header.Get(allowOrigin) != opsOrigin {
		t.Errorf("a 429 has the headers %v", got.Header)
	}
	time.Sleep(time.Second) // As Retry-After says.
	f.caller(f.send("GET /runs", asCI))

	f.redis.Stop()
	f.limited("with no Redis", 5, 3, "GET /runs", asClaimant)
	if got := f.flood(900, "GET /runs", asOperator); got[http.StatusOK] != 900 {
		t.Errorf("under the default, with no Redis: %v", got)
	}
}
