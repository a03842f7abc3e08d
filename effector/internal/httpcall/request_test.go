package httpcall

import "testing"

// Nothing is sent here: a test cannot count on listening at a default port.
func TestHostOmitsADefaultPort(t *testing.T) {
	for origin, want := range map[string]string{
		"https://localhost:443": "localhost", "http://[::1]:80": "[::1]",
		"http://localhost:443": "localhost:443", "http://localhost:8080": "localhost:8080",
	} {
		filled, err := (&request{Method: "GET", Origin: origin}).build(nil)
		if err != nil {
			t.Fatal(err)
		}
		if filled.Host != want {
			t.Errorf("%s has the Host %q, want %q", origin, filled.Host, want)
		}
	}
}
