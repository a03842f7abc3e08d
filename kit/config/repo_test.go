package config_test

import (
	"net/url"
	"strings"
	"testing"

	"jr2.local/kit/config"
)

func TestARepositoryIsItsHostAndPath(t *testing.T) {
	for text, want := range map[string]string{
		"https://Git.example/acme/app.git":    "git.example/acme/app",
		"https://git.example:443/acme/app/":   "git.example/acme/app",
		"git@git.example:acme/app.git":        "git.example/acme/app",
		"ssh://git@git.example:2222/app":      "git.example:2222/app",
		"https://me:word@git.example/app":     "",
		"https://git.example/acme/../x/app":   "",
		"https://git.example/acme%2f..%2fx":   "",
		"https://git.example/app?x=1":         "",
		"https://git.example":                 "",
		"ssh://-oProxyCommand=x/app":          "",
		"ssh://-oProxyCommand@git.example/a":  "",
		"ssh://me@mail.example@git.example/a": "git.example/a",
		"ext::sh -c true":                     "",
		"file:///srv/app":                     "",
		"/srv/app":                            "",
	} {
		got := ""
		if u, err := config.RepoURL(text); err == nil {
			got = config.RepoIdentity(u)
		}
		if got != want {
			t.Errorf("%s is %q, want %q", text, got, want)
		}
	}
}

func TestTheLongestMatchOfWholeSegmentsWins(t *testing.T) {
	all := config.GitCredentials{{Match: "git.example/acme"}, {Match: "*"}, {Match: "git.example/acme/app"}}
	for identity, want := range map[string]string{
		"git.example/acme/app": "git.example/acme/app", "git.example/acme/apple": "git.example/acme", "git.example/acme-fork/app": "*",
	} {
		if got, _ := all.For(identity); got.Match != want {
			t.Errorf("%s matches %q, want %q", identity, got.Match, want)
		}
	}
	if _, found := all[:1].For("git.example.test/acme/app"); found {
		t.Error("another host matches")
	}
}

// git is given the text as it was written. It must find there the host that chose the credential.
func FuzzRepoURL(f *testing.F) {
	for _, text := range []string{"https://Git.example:443/acme/app.git/", "git@git.example:acme/app", "ssh://me@[::1]:2222/~a/b c", "ssh://other.example%2F@git.example/app"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		u, err := config.RepoURL(text)
		if err != nil {
			return
		}
		// git decodes a URL, and then splits it. The short form it splits at the first colon.
		authority, _, _ := strings.Cut(text, ":")
		if _, rest, isURL := strings.Cut(text, "://"); isURL {
			rest, _ = url.PathUnescape(rest)
			authority, _, _ = strings.Cut(rest, "/")
		}
		if host := authority[strings.LastIndex(authority, "@")+1:]; host != u.Host || strings.HasPrefix(authority, "-") {
			t.Fatalf("jr2 reads the host %q in %q, and git reads %q", u.Host, text, authority)
		}
		if again, err := config.RepoURL(u.String()); err != nil || config.RepoIdentity(again) != config.RepoIdentity(u) {
			t.Fatalf("%q is another repository as %q: %v", text, u, err)
		}
	})
}
