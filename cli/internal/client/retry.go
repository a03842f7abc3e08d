package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v7"

	"jr2.local/kit/api"
)

// ErrUnreachable reports that no connection was ever made, so that nothing was sent.
var ErrUnreachable = errors.New("cannot reach the Instance")

// outage is a failure that a later try may not meet.
type outage struct {
	error
	// wait is the server's Retry-After, or zero.
	wait time.Duration
}

func (o outage) Unwrap() error { return o.error }

// unsent is a failure to get a credential, before any connection was made.
type unsent struct{ error }

func (u unsent) Unwrap() error { return u.error }

// Status returns the HTTP status with which a request was refused, or 0 for any other error.
func Status(err error) int {
	if refused, ok := errors.AsType[*api.Error](err); ok {
		return refused.Status
	}
	return 0
}

// InDoubt reports whether a request that failed with err may have taken effect.
func InDoubt(err error) bool {
	if _, lost := errors.AsType[outage](err); lost {
		return true
	}
	if _, early := errors.AsType[unsent](err); early {
		return false
	}
	status := Status(err)
	return err != nil && !errors.Is(err, ErrUnreachable) && (status == 0 || status >= http.StatusInternalServerError)
}

// lost words a failure of the connection.
func (c *Client) lost(err error) error {
	if err == nil {
		return nil
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if !c.connected.Load() {
		return fmt.Errorf("%w at %s (%w); check the URL, and that the Instance is running", ErrUnreachable, c.url, err)
	}
	return outage{error: fmt.Errorf("lost the connection to %s (%w)", c.url, err)}
}

// refusal reads an answer that is no success. A proxy's has no JSON.
func refusal(resp *http.Response) error {
	refused := &api.Error{Status: resp.StatusCode}
	if json.NewDecoder(io.LimitReader(resp.Body, api.MaxBody)).Decode(refused) != nil || refused.Message == "" {
		refused.Message = "the server answered " + resp.Status
	}
	if to := resp.Header.Get("Location"); to != "" && resp.StatusCode < http.StatusBadRequest {
		refused.Message = fmt.Sprintf("the server redirects to %s, and jr2 follows no redirect; use the Instance's own URL", to)
	}
	switch resp.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		seconds, _ := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16) // Without one, back off.
		return outage{error: refused, wait: time.Duration(seconds) * time.Second}
	}
	return refused
}

// retry calls try until it meets no outage, or the Client's patience or ctx ends.
func retry[T any](ctx context.Context, c *Client, try func() (T, error)) (T, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 100*time.Millisecond, 3*time.Second
	told := c.OnOutage == nil
	result, err := backoff.Retry(ctx, func() (T, error) {
		result, err := try()
		down, ok := errors.AsType[outage](err)
		if !ok || ctx.Err() != nil {
			return result, backoff.Permanent(err)
		}
		if !told {
			told = true
			c.OnOutage(err)
		}
		if down.wait > 0 {
			return result, backoff.RetryAfter(down.wait, err)
		}
		return result, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(c.Patience))
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	}
	return result, backoff.AsRetryError(err).LastErr
}
