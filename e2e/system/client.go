package system

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"jr2.local/kit/api"
)

// Client sends requests as one Caller. It repeats none.
type Client struct {
	URL string
	// Token may be empty.
	Token  string
	header http.Header
	// private, if set, is used in place of the common transport.
	private *http.Transport
}

var transport = &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true, ResponseHeaderTimeout: Patience}

// With returns a Client that also sends this header.
func (c Client) With(name, value string) Client {
	header := http.Header{}
	maps.Copy(header, c.header)
	header.Set(name, value)
	c.header = header
	return c
}

// Trusting returns a Client that trusts only this Certificate.
func (c Client) Trusting(certificate Certificate) Client {
	c.private = transport.Clone()
	c.private.TLSClientConfig = &tls.Config{RootCAs: certificate.Pool()}
	return c
}

// Reply is an answer of any status.
type Reply struct {
	Status int
	Body   string
	// RetryAfter is that header.
	RetryAfter string
}

func (c Client) open(ctx context.Context, method, path, body string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	maps.Copy(request.Header, c.header)
	return cmp.Or(c.private, transport).RoundTrip(request)
}

// Do sends a request. A refusal is no error.
func (c Client) Do(ctx context.Context, method, path, body string) (Reply, error) {
	response, err := c.open(ctx, method, path, body)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return Reply{response.StatusCode, string(data), response.Header.Get("Retry-After")}, err
}

// Status sends a request and returns its status. It reads no body, so it does for a feed too.
func (c Client) Status(ctx context.Context, method, path, body string) (int, error) {
	response, err := c.open(ctx, method, path, body)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

// Call sends a request and decodes its answer. The error of a refusal wraps an [*api.Error].
func Call[A any](ctx context.Context, c Client, method, path, body string) (answer A, err error) {
	reply, err := c.Do(ctx, method, path, body)
	if err != nil {
		return answer, err
	}
	if reply.Status >= http.StatusMultipleChoices {
		refusal := &api.Error{Status: reply.Status, Message: reply.Body}
		_ = json.Unmarshal([]byte(reply.Body), refusal) // What is not JSON stays as the message.
		return answer, fmt.Errorf("%s %s: %d: %w", method, path, reply.Status, refusal)
	}
	return answer, json.Unmarshal([]byte(reply.Body), &answer)
}

// Start starts a run and returns its id.
func (c Client) Start(ctx context.Context, workflow, input string) (string, error) {
	started, err := Call[api.Started](ctx, c, http.MethodPost, api.StartRun.URL(workflow), input)
	return started.RunID, err
}

// Answer sends a Gate an event that has no payload.
func (c Client) Answer(ctx context.Context, run, gate, event string) (api.Moved, error) {
	return Call[api.Moved](ctx, c, http.MethodPost, api.AnswerGate.URL(run, gate), `{"type":"`+event+`"}`)
}

// Run reads a run.
func (c Client) Run(ctx context.Context, run string) (api.RunStatus, error) {
	return Call[api.RunStatus](ctx, c, http.MethodGet, api.GetRun.URL(run), "")
}

// History reads the first page of a run's steps.
func (c Client) History(ctx context.Context, run string) ([]api.Step, error) {
	history, err := Call[api.History](ctx, c, http.MethodGet, api.GetHistory.URL(run), "")
	return history.Steps, err
}

// AwaitEnd waits, through any outage, until a run has ended.
func (c Client) AwaitEnd(ctx context.Context, run string) (status api.RunStatus, err error) {
	err = Await(ctx, func() (err error) {
		if status, err = c.Run(ctx, run); err == nil && !api.Ended(status.Status) {
			err = fmt.Errorf("run %s is still at %s", run, status.Value)
		}
		return err
	})
	return status, err
}
