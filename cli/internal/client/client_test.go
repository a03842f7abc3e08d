package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"jr2.local/kit/api"
)

// transport stands in for the network, so that a test can run on synctest's clock.
type transport func(*http.Request) (status int, body io.Reader)

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	httptrace.ContextClientTrace(r.Context()).GotConn(httptrace.GotConnInfo{})
	status, body := t(r)
	if body == nil {
		return nil, r.Context().Err()
	}
	return &http.Response{StatusCode: status, Body: io.NopCloser(body), Header: http.Header{"Content-Type": {eventStream}}}, nil
}

func newClient(t *testing.T, over transport) *Client {
	t.Helper()
	c, err := New("http://instance.invalid")
	if err != nil {
		t.Fatal(err)
	}
	c.http.Transport = over
	return c
}

func TestStartGivesUpInDoubtWhenPatienceEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keys := map[string]int{}
		c := newClient(t, func(r *http.Request) (int, io.Reader) {
			keys[r.Header.Get(api.HeaderIdempotencyKey)]++
			return http.StatusServiceUnavailable, strings.NewReader(`{"error":"down"}`)
		})
		began := time.Now()
		_, err := c.Start(t.Context(), "release", []byte("{}"), false, "k")
		if !InDoubt(err) || err.Error() != "down" {
			t.Errorf("Start() error = %v, want the server's, in doubt", err)
		}
		if waited := time.Since(began); waited > c.Patience || waited < c.Patience/2 {
			t.Errorf("gave up after %v of the fake clock, want just under %v", waited, c.Patience)
		}
		if len(keys) != 1 || keys["k"] < 2 {
			t.Errorf("tries by key = %v, want several, all under k", keys)
		}
	})
}

func TestUnansweredTryIsRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries := 0
		c := newClient(t, func(r *http.Request) (int, io.Reader) {
			if tries++; tries == 1 {
				<-r.Context().Done()
				return 0, nil
			}
			return http.StatusOK, strings.NewReader(`{"runId":"r","existing":true}`)
		})
		if started, err := c.Start(t.Context(), "release", []byte("{}"), false, "k"); err != nil || started.Value.RunID != "r" {
			t.Errorf("Start() = %+v, %v, want run r", started.Value, err)
		}
	})
}

func TestFollowKeepsAPingingFeedAndLeavesASilentOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pings, every = 10, 15 * time.Second
		var opened []time.Time
		c := newClient(t, func(r *http.Request) (int, io.Reader) {
			if opened = append(opened, time.Now()); len(opened) > 1 {
				return http.StatusOK, strings.NewReader("event: status\ndata: {\"status\":\"done\"}\n\n")
			}
			feed, server := io.Pipe()
			context.AfterFunc(r.Context(), func() { server.CloseWithError(context.Canceled) })
			go func() {
				for range pings {
					time.Sleep(every)
					fmt.Fprint(server, ": ping\n\n")
				}
			}()
			return http.StatusOK, feed
		})
		last, err := c.Follow(t.Context(), "r", func(api.Frame) error { return nil })
		if err != nil || last.Value.Status != api.StatusDone {
			t.Fatalf("Follow() = %s, %v, want done", last.Raw, err)
		}
		if got, want := opened[1].Sub(opened[0]), pings*every+maxSilence; got != want {
			t.Errorf("attached again after %v of the fake clock, want %v", got, want)
		}
	})
}

func TestFollowTakesALargeStatus(t *testing.T) {
	status := fmt.Sprintf(`{"status":"done","context":%q}`, strings.Repeat("x", 10*api.MaxBody))
	c := newClient(t, func(*http.Request) (int, io.Reader) {
		return http.StatusOK, strings.NewReader("event: status\ndata: " + status + "\n\n")
	})
	if last, err := c.Follow(t.Context(), "r", func(api.Frame) error { return nil }); err != nil || string(last.Raw) != status {
		t.Errorf("Follow() gave %d bytes and %v, want %d", len(last.Raw), err, len(status))
	}
}

func TestNoConnectionFailsAtOnceAndLeavesNoDoubt(t *testing.T) {
	// The certificate is this server's own, so the handshake fails and no request is sent.
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }))
	defer server.Close()
	c, err := New(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	c.OnOutage = func(err error) { t.Errorf("tried again after %v", err) }
	if _, err := c.Start(t.Context(), "release", []byte("{}"), false, "k"); !errors.Is(err, ErrUnreachable) || InDoubt(err) {
		t.Errorf("Start() error = %v, want ErrUnreachable and no doubt", err)
	}
}
