package custodian

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"time"

	"jr2.local/kit/api"
)

const (
	// managerAway is how long sandbox-manager is waited for, as while it restarts.
	managerAway  = 20 * time.Second
	managerPause = 100 * time.Millisecond
	replicaTime  = 2 * time.Second
)

var (
	slotName  = regexp.MustCompile(`^\w[\w.-]*$`)
	errNoPush = api.Errorf(http.StatusForbidden, "this origin is only for fetching. Commit your work: the Workflow publishes it with a push Effect")
)

// routes are the Custodian's own. /repos/<slot> is the origin of each clone.
func (c *Custodian) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.Handle("GET /repos/{slot}/info/refs", c.handler(func(w http.ResponseWriter, r *http.Request) error {
		if r.URL.Query().Get("service") == "git-receive-pack" {
			return errNoPush
		}
		return c.fetch(w, r, api.AdvertiseRepo, url.Values{"service": {"git-upload-pack"}})
	}))
	mux.Handle("POST /repos/{slot}/git-upload-pack", c.handler(func(w http.ResponseWriter, r *http.Request) error {
		return c.fetch(w, r, api.UploadRepo, url.Values{})
	}))
	mux.Handle("POST /repos/{slot}/git-receive-pack", c.handler(func(http.ResponseWriter, *http.Request) error { return errNoPush }))
	mux.Handle("/", c.handler(func(http.ResponseWriter, *http.Request) error {
		return api.Errorf(http.StatusNotFound, "this is a proxy, whose only pages are git's under /repos/<slot>")
	}))
	return mux
}

// fetch asks sandbox-manager for one of this Sandbox's repositories. Of r's head only git's own headers go along.
func (c *Custodian) fetch(w http.ResponseWriter, r *http.Request, route *api.Route, query url.Values) error {
	slot := r.PathValue("slot")
	if !slotName.MatchString(slot) {
		return api.Errorf(http.StatusNotFound, "there is no Repo Slot %.100q", slot)
	}
	if r.Header.Get("Jr2-Stale") == "ok" {
		query.Set("stale", "ok")
	}
	return c.forward(w, r, func(in *http.Request) (*http.Response, error) {
		out := in.Clone(in.Context())
		out.URL = &url.URL{Scheme: "http", Host: string(api.SandboxManager), Path: route.URL(c.sandbox.Name, slot), RawQuery: query.Encode()}
		out.Method, out.Host, out.Trailer = route.Method, "", nil
		out.Header = http.Header{"Authorization": {"Bearer " + c.sandbox.FetchToken}}
		for _, name := range []string{"Git-Protocol", "Content-Encoding", "Content-Type", "Accept"} {
			if value := in.Header.Get(name); value != "" {
				out.Header.Set(name, value)
			}
		}
		answer, err := c.manager.RoundTrip(out)
		if err != nil {
			return nil, &api.Error{Status: http.StatusBadGateway, Message: "sandbox-manager gave no answer: " + err.Error()}
		} else if answer.StatusCode != http.StatusOK {
			return nil, managerRefusal(answer)
		}
		return answer, nil
	})
}

// managerRefusal takes the words out of the JSON, since git shows only plain text.
func managerRefusal(answer *http.Response) error {
	defer answer.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(answer.Body, maxHeaderBytes)) // The status says enough.
	refusal := &api.Error{Status: answer.StatusCode}
	if json.Unmarshal(body, refusal) != nil {
		refusal.Message = string(body)
	}
	if refusal.Status < http.StatusBadRequest || refusal.Status == http.StatusUnauthorized {
		refusal.Status = http.StatusBadGateway // At a 401, git would ask for a password.
	}
	refusal.Message = "sandbox-manager: " + cmp.Or(refusal.Message, answer.Status)
	return refusal
}

// dialManager is the one dial that the guard does not judge: Workspace code has no say in its address.
func (c *Custodian) dialManager(ctx context.Context, _, _ string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, managerAway)
	defer cancel()
	failure := errors.New("it has no address")
	for {
		for _, replica := range c.replicas(ctx) {
			ctx, cancel := context.WithTimeout(ctx, replicaTime)
			conn, err := c.network.Dial(ctx, "tcp", replica)
			cancel()
			if failure = err; err == nil {
				return conn, nil
			}
		}
		select {
		case <-ctx.Done():
			return nil, failure
		case <-time.After(managerPause):
		}
	}
}

// replicas are in an order that is this Sandbox's own, and stays. Each has its own cache, so the
// requests of one fetch must meet the same one.
func (c *Custodian) replicas(ctx context.Context) (all []string) {
	for _, peer := range c.settings.Load().managers {
		host, port, _ := net.SplitHostPort(peer)
		addresses, _ := c.network.resolve(ctx, host) // While none is ready, the name has no address.
		for _, address := range addresses {
			all = append(all, net.JoinHostPort(address.String(), port))
		}
	}
	rank := func(replica string) []byte {
		sum := sha256.Sum256([]byte(c.sandbox.Name + " " + replica))
		return sum[:]
	}
	slices.SortFunc(all, func(a, b string) int { return slices.Compare(rank(a), rank(b)) })
	return all
}
