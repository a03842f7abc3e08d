package keys

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"jr2.local/kit/config"
)

const (
	// turn is how long a replica that has claimed a fetch keeps the others from theirs.
	turn = fetchTimeout + 500*time.Millisecond
	poll = 20 * time.Millisecond
)

// awaitTurn reports whether this replica should fetch. It should not once some replica has tried within
// the cooldown. It does fetch when Redis is down, or when the replica that claimed the fetch is silent.
func (r *Ring) awaitTurn(ctx context.Context) bool {
	for began := time.Now(); ; time.Sleep(poll) {
		r.adopt(ctx)
		if r.cache.Now().Sub(r.known.Load().Tried) < cooldown {
			return false
		}
		won, err := r.cache.Redis.Client.SetNX(ctx, r.redisKey()+":turn", "", turn).Result()
		if won || err != nil || time.Since(began) > turn+poll {
			return true
		}
	}
}

// look lets one request now and then read Redis. Else a key that another replica has found withdrawn
// would work here until this replica's own keys grew old.
func (r *Ring) look(ctx context.Context) {
	last, now := r.looked.Load(), r.cache.Now().UnixNano()
	if time.Duration(now-last) >= lookEvery && r.looked.CompareAndSwap(last, now) {
		r.adopt(context.WithoutCancel(ctx))
	}
}

func (r *Ring) redisKey() string {
	return r.cache.Redis.Key(fmt.Sprintf("jwks:%x", sha256.Sum256([]byte(r.from.Issuer+" "+r.from.JWKS))))
}

// seal is authn's signature of a record. Only authn reads one, so a mac will do.
func (r *Ring) seal(body []byte) []byte {
	mac := hmac.New(sha256.New, r.cache.Files()[config.CallerPrivateFile])
	mac.Write(body)
	return mac.Sum(nil)
}

func (r *Ring) share(ctx context.Context, known *record) {
	body, err := json.Marshal(known)
	if err == nil {
		err = r.cache.Redis.Client.Set(ctx, r.redisKey(), append(r.seal(body), body...), staleFor).Err()
	}
	if err != nil {
		slog.DebugContext(ctx, "an issuer's keys were not shared", "issuer", r.from.Issuer, "error", err)
	}
}

// adopt takes from Redis what is newer than this replica's record, if authn wrote it for this issuer.
func (r *Ring) adopt(ctx context.Context) {
	stored, err := r.cache.Redis.Client.Get(ctx, r.redisKey()).Bytes()
	if err != nil || len(stored) < sha256.Size {
		return
	}
	var shared record
	seal, body := stored[:sha256.Size], stored[sha256.Size:]
	if !hmac.Equal(seal, r.seal(body)) || json.Unmarshal(body, &shared) != nil || shared.From != r.from {
		return
	}
	if shared.Tried.Sub(r.cache.Now()) > cooldown {
		return // Its writer's clock is wrong, and would hold off every fetch.
	}
	for swapped := false; !swapped; { // A fetch or another look may end meanwhile.
		known := r.known.Load()
		next := *known
		if shared.Fetched.After(next.Fetched) {
			next.Keys, next.Fetched = shared.Keys, shared.Fetched
		}
		if shared.Tried.After(next.Tried) {
			next.Tried = shared.Tried
		}
		swapped = r.known.CompareAndSwap(known, &next)
	}
}
