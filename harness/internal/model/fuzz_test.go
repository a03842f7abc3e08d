package model

import (
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
)

// A stream gives one answer however it is cut into reads, and the limit counts all that is kept.
func FuzzCompletion(f *testing.F) {
	f.Add(`data: {"choices":[{"delta":{"reasoning":"hm","content":"a","tool_calls":[{"id":"1","function":{"name":"f","arguments":"{"}}]}}]}` + "\r\n\r\n" +
		`data: {"choices":[{"delta":{"tool_calls":[{"function":{"arguments":"}"}},{"function":{"name":"g","arguments":{}}}]},"finish_reason":"stop"}]}` + "\n\n")
	f.Add("data: {\"error\":{\"message\":\"no\"}}\n\ndata: [DONE]\n\n")
	f.Fuzz(func(t *testing.T, stream string) {
		var w watch
		want, wantErr := readCompletion(&http.Response{Body: io.NopCloser(strings.NewReader(stream))}, &w)
		got, err := readCompletion(&http.Response{Body: io.NopCloser(iotest.OneByteReader(strings.NewReader(stream)))}, &watch{})
		if !reflect.DeepEqual(got, want) || (err == nil) != (wantErr == nil) {
			t.Fatalf("got %+v, %v and %+v, %v", got, err, want, wantErr)
		}
		kept := 0
		for _, part := range want.Parts {
			kept += len(part.Text) + len(part.ID)
		}
		if kept > w.kept {
			t.Fatalf("the answer holds %d bytes, and %d were counted", kept, w.kept)
		}
	})
}
