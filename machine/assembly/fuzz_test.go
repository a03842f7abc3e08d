package assembly_test

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"jr2.local/machine/assembly"
	"jr2.local/machine/def"
	"jr2.local/machine/value"
)

// Damaged bytes are refused, or give an Assembly that can be read and keeps them.
func FuzzOpen(f *testing.F) {
	f.Add(read(f, "format1/assembly.json"))
	f.Add([]byte(`{"format":1,"files":{"workflows/w.yaml":[1,1,{"map":[[1,1,"type"],[1,7,"parallel"]]}]}}`))
	if a, problems := buildFiles(composed); len(problems) == 0 {
		f.Add(a.Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		a, err := assembly.Open(data)
		if err != nil {
			return
		}
		a.Placements()
		a.Workspaces()
		for name, m := range a.Workflows {
			if _, err := json.Marshal(def.Describe(name, m)); err != nil || !bytes.Equal(a.Bytes(), data) {
				t.Fatalf("%s cannot be described, or the bytes have changed: %v", name, err)
			}
		}
	})
}

// The fence's origin is the url's own, and a secret goes to it only in private.
func FuzzURL(f *testing.F) {
	for _, seed := range []string{"HTTPS://API.example:0443/a%2Fb?c=d", "http://[::1]:8080", "http://localhost.example", "https://a@b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		text := value.JSON(map[string]any{"actors": map[string]any{"s": map[string]any{"http": map[string]any{
			"method": "GET", "url": address, "auth": map[string]any{"bearer": "TOKEN"},
		}}}, "initial": "a", "states": map[string]any{"a": nil}})
		a, problems := assembly.Build(assembly.Source{Secrets: []string{"TOKEN"}, Files: map[string][]byte{"workflows/w.json": []byte(text)}})
		if problems.HasErrors() || strings.Contains(address, "{{") {
			return
		}
		written, _ := url.Parse(address)
		origin, err := url.Parse(a.Placements()[0].Origin)
		if err != nil || origin.Port() == "" || origin.Path != "" || !strings.EqualFold(origin.Hostname(), written.Hostname()) {
			t.Fatalf("%s has the origin %s: %v", address, a.Placements()[0].Origin, err)
		}
		if host := origin.Hostname(); origin.Scheme != "https" && host != "localhost" && !strings.HasPrefix(host, "127.") && !strings.Contains(host, ":") {
			t.Fatalf("a secret may go to %s", origin)
		}
	})
}
