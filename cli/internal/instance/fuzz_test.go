package instance

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"jr2.local/kit/config"
	"jr2.local/machine/source"
)

// Variables that are written out again read the same.
func FuzzEnv(f *testing.F) {
	f.Add("export A = b#c # d\r\nB='x\ny'\nC=\"\\\"\\n\\$\"\n# e\nD=“f”")
	f.Add("\xff\xfeA\x00=\x001\x00")
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r", `\r`)
	f.Fuzz(func(t *testing.T, text string) {
		variables := parseEnv(EnvFile, []byte(text), new(source.Problems))
		var written strings.Builder
		for name, value := range variables {
			written.WriteString(name + `="` + escape.Replace(value) + "\"\n")
		}
		var problems source.Problems
		if again := parseEnv(EnvFile, []byte(written.String()), &problems); len(problems) > 0 || !maps.Equal(again, variables) {
			t.Fatalf("%q became %q\n%s", variables, again, problems)
		}
	})
}

// A jr2.yaml that passes sends only declared secrets, and none in clear text.
func FuzzConfig(f *testing.F) {
	f.Add(`{name: a, secrets: [{name: S, value: "12345678"}], cors: ["https://a.example"], runs: {retain: 1d, volume: 1Gi},
callers: {tokens: {ci: {may: {start: all, answer: [{workflow: w, gates: [g]}]}}}}, hooks: {h: {kind: github, secret: S}},
mcp: {a: {url: "http://127.0.0.1/a", secret: S}, b: {url: "https://b", auth: {oauth2: {tokenUrl: "https://c", clientId: d, clientSecret: S}}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var problems source.Problems
		root := source.Parse(ConfigFile, []byte(text), &problems)
		namesFile := func(key string) bool {
			_, near := source.Closest(key, []string{"caBundle"})
			return near || key == "caBundle"
		}
		if root == nil || slices.ContainsFunc(root.Keys(), namesFile) {
			return
		}
		c := readConfig("instance", root, &problems)
		for name, server := range c.Servers {
			if problems.HasErrors() || server.Spends() == "" {
				continue
			}
			addresses := []string{server.URL}
			if server.OAuth2 != nil {
				addresses = append(addresses, server.OAuth2.TokenURL)
			}
			for _, address := range addresses {
				if u, err := url.Parse(address); err != nil || !config.Secure(u) || !slices.Contains(c.SecretNames(), server.Spends()) {
					t.Fatalf("the server %s sends %s to %s", name, server.Spends(), address)
				}
			}
		}
	})
}

// What passes as knownHosts has one key on each line, where ssh looks for it, and reads the same again.
func FuzzKnownHosts(f *testing.F) {
	f.Add("# all\r\n" + hostLine + " a b\n\n@revoked " + hostLine)
	f.Add(hostLine + " " + hostLine)
	f.Add("@revokd " + hostLine)
	f.Add(strings.Replace(hostLine, " ", "\u00a0", 1))
	f.Add(strings.Replace(hostLine, "ed25519", "rsa", 1))
	f.Fuzz(func(t *testing.T, text string) {
		read := func(text string) (string, bool) {
			var problems source.Problems
			quoted, _ := json.Marshal(text + "\n") // With a newline it is never a file's name.
			node := source.Parse(ConfigFile, quoted, &problems)
			if node == nil {
				return "", false
			}
			entries := (&reader{Problems: &problems}).readKnownHosts("", node)
			return entries, !problems.HasErrors()
		}
		entries, ok := read(text)
		if !ok {
			return
		}
		if again, ok := read(entries); !ok || again != entries {
			t.Fatalf("%q became %q", entries, again)
		}
		for line := range strings.Lines(entries) {
			words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' })
			if words[0] == "@revoked" || words[0] == "@cert-authority" {
				words = words[1:]
			}
			words = append(words, "", "")
			blob, _ := base64.StdEncoding.DecodeString(words[2])
			if key, err := ssh.ParsePublicKey(blob); err != nil || key.Type() != words[1] {
				t.Fatalf("ssh finds no key in %q", line)
			}
		}
	})
}
