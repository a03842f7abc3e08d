// Package broker asks mcpbroker for a server's tools, and calls them. It is a plain HTTP client,
// because the MCP SDK cannot say whether a request was sent.
package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v7"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"

	"jr2.local/kit/api"
)

const (
	// MaxAnswer leaves a result room in one sync.
	MaxAnswer = api.MaxTurnSync * 3 / 4
	maxPages  = 100
	bootTime  = 5 * time.Second
	// mcpbroker ends a request at its server's timeout. This is for an mcpbroker that hangs.
	requestTime = 65 * time.Minute
	// awayTime is how long mcpbroker is waited for, as while it restarts.
	awayTime = 2 * time.Minute
)

// ErrNotRun reports a request that mcpbroker certainly did not pass on.
var ErrNotRun = errors.New("mcpbroker is away")

// Refusal is mcpbroker's own no, in its words.
type Refusal struct{ Message string }

func (r *Refusal) Error() string { return r.Message }

// Client calls the replicas of mcpbroker.
type Client struct {
	peers     func() []string
	transport *http.Transport
}

// NewClient returns a Client of the replicas that peers lists.
func NewClient(peers func() []string) *Client {
	return &Client{peers, &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 2 * time.Second}).DialContext,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     30 * time.Second,
	}}
}

// Boot is one process of mcpbroker.
type Boot struct {
	api.BrokerBoot
	address string
}

// Retry calls try until it fails with other than [ErrNotRun], or mcpbroker has been away too long.
func Retry[T any](ctx context.Context, try func() (T, error)) (result T, err error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 20*time.Millisecond, time.Second
	_, _ = backoff.Retry(ctx, func() (T, error) {
		if result, err = try(); errors.Is(err, ErrNotRun) {
			return result, err
		}
		return result, nil
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(awayTime))
	return result, err
}

// Find returns a boot that takes calls.
func (c *Client) Find(ctx context.Context) (Boot, error) {
	addresses := c.peers()
	err := errors.New("it has no address")
	for _, i := range rand.Perm(len(addresses)) {
		boot := Boot{address: addresses[i]}
		if err = c.identify(ctx, &boot); err == nil {
			return boot, nil
		}
	}
	return Boot{}, fmt.Errorf("%w: %w", ErrNotRun, err)
}

func (c *Client) identify(ctx context.Context, boot *Boot) error {
	ctx, cancel := context.WithTimeout(ctx, bootTime)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+boot.address+"/boot", nil)
	if err != nil {
		return err
	}
	status, body, err := c.exchange(request)
	if err != nil {
		return err
	} else if status != http.StatusOK {
		return fmt.Errorf("HTTP %d", status)
	}
	return json.Unmarshal(body, boot)
}

// Tool is a tool as its server lists it.
type Tool struct {
	Name, Description string
	InputSchema       json.RawMessage
}

// List returns the tools that a grant allows. It waits for an mcpbroker that is away.
func (c *Client) List(ctx context.Context, grant api.ServerGrant) ([]Tool, error) {
	return Retry(ctx, func() ([]Tool, error) {
		boot, err := c.Find(ctx)
		if err != nil {
			return nil, err
		}
		tools, err := c.list(ctx, boot, grant)
		// A list does not act, so it is safe to ask again.
		if _, refused := errors.AsType[*Refusal](err); err != nil && !refused && !errors.Is(err, ErrNotRun) {
			err = fmt.Errorf("%w: %w", ErrNotRun, err)
		}
		return tools, err
	})
}

func (c *Client) list(ctx context.Context, boot Boot, grant api.ServerGrant) (tools []Tool, err error) {
	params := map[string]any{}
	for range maxPages {
		var page struct {
			Tools      []Tool
			NextCursor string
		}
		if err := c.request(ctx, boot, grant, "tools/list", params, &page); err != nil {
			return nil, err
		}
		if tools = append(tools, page.Tools...); page.NextCursor == "" {
			return tools, nil
		}
		params["cursor"] = page.NextCursor
	}
	return nil, &Refusal{fmt.Sprintf("its list of tools has over %d pages", maxPages)}
}

// Result is what a tool gave.
type Result struct {
	Content           []struct{ Type, Text, Data, MimeType string }
	StructuredContent json.RawMessage
	IsError           bool
}

// Call sends one call, once. After an error other than [ErrNotRun] or a [*Refusal], the tool may have acted.
func (c *Client) Call(ctx context.Context, boot Boot, grant string, call api.ToolCall) (result Result, err error) {
	params := map[string]any{"name": call.Tool, "arguments": call.Arguments}
	err = c.request(ctx, boot, api.ServerGrant{Server: call.Server, Grant: grant}, "tools/call", params, &result)
	return result, err
}

func (c *Client) request(ctx context.Context, boot Boot, grant api.ServerGrant, method string, params, result any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	body, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	if err != nil {
		return &Refusal{err.Error()}
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	// The transport sends a POST again only when it wrote nothing of it.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+boot.address+"/mcp/"+url.PathEscape(grant.Server), bytes.NewReader(body))
	if err != nil {
		return &Refusal{err.Error()}
	}
	request.Header.Set("Authorization", "Bearer "+grant.Grant)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	request.Header.Set("MCP-Protocol-Version", "2025-11-25")
	otel.GetTextMapPropagator().Inject(ctx, propagation.HeaderCarrier(request.Header))

	switch status, body, err := c.exchange(request); {
	case err != nil && !connected.Load():
		return fmt.Errorf("%w: %w", ErrNotRun, err)
	case err != nil:
		return err
	case status == http.StatusConflict:
		return fmt.Errorf("%w: it has restarted, or is draining", ErrNotRun)
	case status >= http.StatusInternalServerError:
		return fmt.Errorf("HTTP %d", status)
	case status != http.StatusOK:
		return &Refusal{fmt.Sprintf("mcpbroker refused with HTTP %d: %.200s", status, bytes.TrimSpace(body))}
	default:
		return decode(body, result)
	}
}

func decode(body []byte, result any) error {
	if len(body) > MaxAnswer {
		return &Refusal{fmt.Sprintf("the server answered, but with more than %d MiB", MaxAnswer>>20)}
	}
	var answer struct {
		Result json.RawMessage
		Error  *Refusal
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return err
	} else if answer.Error != nil {
		return answer.Error
	}
	return json.Unmarshal(answer.Result, result)
}

func (c *Client) exchange(request *http.Request) (status int, body []byte, err error) {
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, MaxAnswer+1))
	return response.StatusCode, body, err
}
