package converge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"
)

const (
	patience   = 2 * time.Minute
	tryTimeout = 30 * time.Second
	pollPeriod = 25 * time.Millisecond
)

type permanent struct{ error }

// Permanent marks an error that waiting cannot cure.
func Permanent(err error) error { return permanent{err} }

// Await calls try until it returns nil or a [Permanent] error, and gives up after two minutes.
func Await(ctx context.Context, try func(context.Context) error) error {
	deadline := time.Now().Add(patience)
	for {
		attempt, cancel := context.WithTimeout(ctx, tryTimeout)
		err := try(attempt)
		cancel()
		if final, ok := errors.AsType[permanent](err); ok || err == nil {
			return final.error
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("gave up after %s: %w", patience, err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollPeriod):
		}
	}
}

// probes goes through no proxy and keeps no connection that could hold up a service's drain.
var probes = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// Get reads the JSON at url into answer, and fails on any status but 200. token may be empty.
func Get(ctx context.Context, url, token string, answer any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := probes.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}
