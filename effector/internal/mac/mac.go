// Package mac checks the signatures of deliveries for hookdoor, which never holds their secrets.
package mac

import (
	"context"
	"crypto/hmac"
	"hash"
	"io"
	"net/http"
	"runtime"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"jr2.local/effector/internal/fence"
	"jr2.local/kit/api"
)

var checks = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "jr2_effector_mac_checks_total",
	Help: "Signatures checked, by whether they matched.",
}, []string{"match"})

// Checker checks signatures on at most half of the processors, so that a flood of deliveries
// leaves the rest to Effects.
type Checker struct {
	fence func() *fence.Fence
	turns chan struct{}
}

// NewChecker returns a Checker. current gives the fence in force.
func NewChecker(current func() *fence.Fence) *Checker {
	return &Checker{fence: current, turns: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2))}
}

// Check serves [api.CheckMac].
func (c *Checker) Check(_ context.Context, query api.MacQuery, signed io.Reader) (api.MacVerdict, error) {
	macs, err := c.newMacs(query)
	if err != nil {
		// A sender that is cut off mid-body sees a broken connection and not the reason.
		_, _ = io.Copy(io.Discard, signed)
		return api.MacVerdict{}, err
	}
	if _, err := io.Copy(inTurns{macs, c.turns}, signed); err != nil {
		return api.MacVerdict{}, err
	}
	match := false
	for _, mac := range macs {
		for _, signature := range query.Signatures {
			match = hmac.Equal(signature, mac.Sum(nil)) || match
		}
	}
	checks.WithLabelValues(strconv.FormatBool(match)).Inc()
	return api.MacVerdict{Match: match}, nil
}

func (c *Checker) newMacs(query api.MacQuery) (macs []hash.Hash, err error) {
	algorithm, ok := api.MacHashes[query.Algorithm]
	if !ok {
		return nil, api.Errorf(http.StatusBadRequest, "the algorithm %q is not sha1, sha256 or sha512", query.Algorithm)
	}
	// While a secret is rotated, hookdoor may know of one that the effector lacks. The other serves.
	for _, name := range query.Secrets {
		secret, ok := c.fence().MacSecret(name)
		if !ok {
			continue
		}
		key, err := api.MacKey(query.SecretForm, secret.Reveal())
		if err != nil {
			return nil, api.Errorf(http.StatusBadRequest, "the secret %s spells no key: %v", name, err)
		}
		macs = append(macs, hmac.New(algorithm, key))
	}
	if macs == nil {
		return nil, api.Errorf(http.StatusBadRequest, "%q is not the secret of any Hook", query.Secrets)
	}
	return macs, nil
}

// inTurns takes a turn for each chunk and not for the whole body. So a small delivery never waits
// for a large one to end, and a sender that stalls holds up nobody.
type inTurns struct {
	macs  []hash.Hash
	turns chan struct{}
}

func (w inTurns) Write(chunk []byte) (int, error) {
	w.turns <- struct{}{}
	defer func() { <-w.turns }()
	for _, mac := range w.macs {
		mac.Write(chunk)
	}
	return len(chunk), nil
}
