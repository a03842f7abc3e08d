package login

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"
)

// faulty is an issuer that misbehaves as a test says. The whole-system tests use a real one.
type faulty struct {
	Issuer
	key ed25519.PrivateKey
	// token answers at the token endpoint.
	token http.HandlerFunc
}

func newFaulty(t *testing.T) *faulty {
	public, private, _ := ed25519.GenerateKey(nil)
	f := &faulty{key: private}
	mux := http.NewServeMux()
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"issuer": %q, "authorization_endpoint": "%[1]s/auth", "token_endpoint": "%[1]s/token", "jwks_uri": "%[1]s/keys",
			"id_token_signing_alg_values_supported": ["EdDSA"]}`, f.URL)
	})
	mux.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"keys": [{"kty": "OKP", "crv": "Ed25519", "x": %q}]}`, base64.RawURLEncoding.EncodeToString(public))
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) { f.token(w, r) })
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	f.Issuer = Issuer{URL: server.URL, ClientID: "jr2", CABundle: string(bundle)}
	return f
}

// grants answers with the refresh token "second", and an ID token unless subject is empty.
func (f *faulty) grants(subject, nonce string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		answer := map[string]string{"access_token": "unused", "refresh_token": "second"}
		if encode := base64.RawURLEncoding.EncodeToString; subject != "" {
			claims := fmt.Appendf(nil, `{"iss": %q, "aud": "jr2", "sub": %q, "nonce": %q, "exp": %d}`, f.URL, subject, nonce, time.Now().Add(time.Hour).Unix())
			signed := encode([]byte(`{"alg": "EdDSA"}`)) + "." + encode(claims)
			answer["id_token"] = signed + "." + encode(ed25519.Sign(f.key, []byte(signed)))
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer)
	}
}

func refuses(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.FormValue("refresh_token"), status) }
}

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func get(address string) int {
	response, err := http.Get(address)
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestABrowserSignInTakesOnlyItsOwnAnswer(t *testing.T) {
	f := newFaulty(t)
	for name, c := range map[string]struct{ query, nonce, want string }{
		"all is well":    {query: "code=c", want: "<nil>"},
		"another nonce":  {query: "code=c", nonce: "other", want: "nonce differs"},
		"another issuer": {query: "code=c&iss=other", want: `came back from "other"`},
		"a refusal":      {query: "error=access_denied&error_description=no", want: "answered access_denied: no"},
	} {
		_, err := must(Discover(t.Context(), f.Issuer)).Browser(t.Context(), nil, 0, func(address string) {
			asked := must(url.Parse(address)).Query()
			f.token = f.grants("reviewer-1", cmp.Or(c.nonce, asked.Get("nonce")))
			if status := get(asked.Get("redirect_uri") + "?error=stray&state=other"); status != http.StatusBadRequest {
				t.Errorf("%s: another state got %d", name, status)
			}
			get(asked.Get("redirect_uri") + "?" + c.query + "&state=" + asked.Get("state"))
		})
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func home(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
}

// due stores a Login that needs a refresh, and whose token has that much life left.
func due(t *testing.T, f *faulty, life time.Duration) (File, Login) {
	home(t)
	file := must(FileFor("https://jr2.example.com"))
	l := Login{Issuer: f.Issuer, Subject: "reviewer-1", IDToken: "old", RefreshToken: "first", Expires: time.Now().Add(life)}
	if err := file.Save(t.Context(), l); err != nil {
		t.Fatal(err)
	}
	return file, l
}

func TestAFailedRefreshLosesNothing(t *testing.T) {
	f := newFaulty(t)
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		ended  bool
		kept   string
	}{
		"an outage":      {refuses(http.StatusServiceUnavailable), false, "first"},
		"a refusal":      {refuses(http.StatusBadRequest), true, "first"},
		"a redirect":     {http.RedirectHandler("/keys", http.StatusTemporaryRedirect).ServeHTTP, false, "first"},
		"no ID token":    {f.grants("", ""), true, "second"},
		"another person": {f.grants("stranger-1", ""), true, "second"},
	} {
		f.token = c.answer
		file, l := due(t, f, time.Hour)
		if token, err := file.Token(t.Context(), l); token != "old" || err != nil {
			t.Errorf("%s, while the token lasts: got %q, %v", name, token, err)
		}
		file, l = due(t, f, -time.Hour)
		_, err := file.Token(t.Context(), l)
		if err == nil || errors.Is(err, ErrEnded) != c.ended || strings.Contains(err.Error(), "first") {
			t.Errorf("%s: got %v, want it ended: %t", name, err, c.ended)
		}
		if kept := must(file.Read()).RefreshToken; kept != c.kept {
			t.Errorf("%s: the refresh token is %q, want %q", name, kept, c.kept)
		}
	}
}

func TestAnInterruptedCommandStillKeepsItsRefresh(t *testing.T) {
	f := newFaulty(t)
	file, l := due(t, f, -time.Hour)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	f.token = func(w http.ResponseWriter, r *http.Request) {
		interrupt()
		f.grants("reviewer-1", "")(w, r)
	}
	token := must(file.Token(ctx, l))
	if kept := must(file.Read()); kept.RefreshToken != "second" || kept.IDToken != token || kept.Expires.Sub(kept.RefreshAt) != refreshMargin {
		t.Errorf("kept %+v", kept)
	}
}

func TestACommandNeverChangesItsPerson(t *testing.T) {
	file, first := due(t, &faulty{}, time.Hour)
	first.Subject = "reviewer-2"
	if _, err := file.Token(t.Context(), first); !errors.Is(err, ErrEnded) {
		t.Errorf("Token() error = %v, want %v", err, ErrEnded)
	}
}

func TestAFileBelongsToOneURL(t *testing.T) {
	file, _ := due(t, &faulty{}, time.Hour)
	for address, same := range map[string]bool{
		"https://JR2.example.com:443": true, "http://jr2.example.com": false,
		"https://jr2.example.com:8443": false, "https://jr2.example.com/other": false,
	} {
		if _, err := must(FileFor(address)).Read(); (err == nil) != same {
			t.Errorf("%s: got %v", address, err)
		}
	}
	if err := os.WriteFile(file.path, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := file.Read(); !errors.Is(err, ErrEnded) {
		t.Errorf("a damaged file gave %v", err)
	}
	must(file.Remove(t.Context()))
	if _, err := file.Read(); !errors.Is(err, ErrNone) {
		t.Errorf("a removed file gave %v", err)
	}
}

func TestAnIssuerNeedsTrustedTLSOrLoopback(t *testing.T) {
	issuer := newFaulty(t).Issuer
	issuer.CABundle = ""
	if _, err := Discover(t.Context(), issuer); !strings.Contains(fmt.Sprint(err), "certificate") {
		t.Errorf("with no caBundle: %v", err)
	}
	issuer.URL = strings.Replace(issuer.URL, "https:", "ftp:", 1)
	if _, err := Discover(t.Context(), issuer); !strings.Contains(fmt.Sprint(err), "needs https") {
		t.Errorf("with another scheme: %v", err)
	}
	for address, want := range map[string]bool{"https://id.example.com": true, "http://[::1]:8000": true, "http://id.example.com": false} {
		if err := Confidential(address); (err == nil) != want {
			t.Errorf("Confidential(%q) = %v", address, err)
		}
	}
}
