package wire_test

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"jr2.local/kit/api"
)

// A request is served only with the very headers and body that were signed.
func FuzzSignature(f *testing.F) {
	for part := range uint8(7) {
		f.Add(part, uint8(0), "")
		f.Add(part, uint8(1), "0")
	}
	f.Fuzz(func(t *testing.T, part, at uint8, inserted string) {
		var calls atomic.Int32
		address := serve(t, stopper(&calls, nil), func(next http.HandlerFunc) http.HandlerFunc {
			return func(w http.ResponseWriter, r *http.Request) {
				insert := func(text string) string {
					return text[:int(at)%(len(text)+1)] + inserted + text[int(at)%(len(text)+1):]
				}
				body, _ := io.ReadAll(r.Body)
				signed := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Header)), func(name string) bool { return !strings.HasPrefix(name, "X-Jr2-") })
				if i := int(part) % (len(signed) + 1); i < len(signed) {
					r.Header.Set(signed[i], insert(r.Header.Get(signed[i])))
				} else {
					body = []byte(insert(string(body)))
				}
				r.Body = io.NopCloser(bytes.NewReader(body))
				next(w, r)
			}
		})
		if _, err := stop(t, api.Runhost, address); (err == nil) != (inserted == "") || (calls.Load() == 1) != (inserted == "") {
			t.Fatalf("the handler ran %d times, and the client got %v", calls.Load(), err)
		}
	})
}
