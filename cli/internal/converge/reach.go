package converge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

// Replicas reaches an Instance's services on their internal ports.
type Replicas interface {
	// Addresses lists the replicas of a service as they are now.
	Addresses(ctx context.Context, service api.Service) ([]string, error)
	Dial(ctx context.Context, network, address string) (net.Conn, error)
}

// Loopback is replicas on this machine, whose addresses never change.
type Loopback map[api.Service][]string

// Addresses lists the replicas of a service.
func (l Loopback) Addresses(_ context.Context, service api.Service) ([]string, error) {
	return l[service], nil
}

// Dial connects directly.
func (Loopback) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, address)
}

// awaitEach returns once each of a service's replicas has given an answer at path that passes check.
func awaitEach[A any](ctx context.Context, replicas Replicas, service api.Service, path string, check func(A) error) error {
	transport, passed := &http.Transport{DisableKeepAlives: true, DialContext: replicas.Dial}, map[string]bool{}
	return Await(ctx, func(ctx context.Context) error {
		addresses, err := replicas.Addresses(ctx, service)
		for _, address := range addresses {
			if passed[address] {
				continue
			}
			var answer A
			err := GetThrough(ctx, transport, "http://"+address+path, "", &answer)
			if err == nil {
				err = check(answer)
			}
			if err != nil {
				return fmt.Errorf("%s at %s: %w", service, address, err)
			}
			passed[address] = true
		}
		return err
	})
}

// AwaitFiles returns once each of a service's replicas runs on files.
func AwaitFiles(ctx context.Context, replicas Replicas, service api.Service, files config.Files) error {
	digest := files.Digest()
	return awaitEach(ctx, replicas, service, api.ConfigPath, func(state api.ConfigState) error {
		switch digest {
		case state.Digest:
			return nil
		case state.Refused:
			return Permanent(fmt.Errorf("it refused its new config: %s", state.Problem))
		}
		return errors.New("it still runs on its old config")
	})
}

// direct goes through no proxy and keeps no connection that could hold up a service's drain.
var direct = &http.Transport{DisableKeepAlives: true}

// Get reads the JSON at url into answer, and fails on any status but 200. token may be empty.
func Get(ctx context.Context, url, token string, answer any) error {
	return GetThrough(ctx, direct, url, token, answer)
}

// GetThrough is [Get] with a transport of the caller's.
func GetThrough(ctx context.Context, transport http.RoundTripper, url, token string, answer any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}
