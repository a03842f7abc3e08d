package instance

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/machine/source"
)

// Requests a second.
const (
	defaultRate = 10_000
	maxRate     = 1_000_000
)

// readRateLimit comes after the tokens and the issuers, whose Callers it names.
func (r *reader) readRateLimit(node *source.Node) {
	fields := r.Fields(node, "default", "anonymous", "callers")
	limits := config.RateLimit{Default: defaultRate, Callers: map[string]int64{}}
	if rate, ok := r.readRate(fields["default"]); ok {
		limits.Default = rate
	}
	if rate, ok := r.readRate(fields["anonymous"]); ok {
		limits.Callers[caller.Record{Via: caller.ViaNone}.ID()] = rate
	}
	for _, entry := range r.Entries(fields["callers"]) {
		limits.Callers[r.findCaller(entry).ID()], _ = r.readRate(entry.Value)
	}
	r.config.RateLimit = limits
}

func (r *reader) readRate(node *source.Node) (int64, bool) {
	rate, ok := r.Int(node)
	if ok && (rate < 1 || rate > maxRate) {
		r.Add(node.Pos, fmt.Sprintf("%d cannot be a rate limit", rate), fmt.Sprintf("write the requests in a second, from 1 to %d", maxRate))
	}
	return rate, ok
}

// findCaller reads a key that is a token's name or <issuer>:<name>. The longest issuer that fits is meant.
func (r *reader) findCaller(entry source.Entry) (found caller.Record) {
	tokens := append(slices.Collect(maps.Keys(r.config.Tokens)), caller.InstanceName)
	if slices.Contains(tokens, entry.Key) {
		return caller.Record{Via: caller.ViaToken, Name: entry.Key}
	}
	for _, declared := range r.config.Issuers {
		if name, ok := strings.CutPrefix(entry.Key, declared.Issuer+":"); ok && len(declared.Issuer) > len(found.Issuer) {
			found = caller.Record{Via: caller.ViaJWT, Issuer: declared.Issuer, Name: name}
		}
	}
	switch {
	case found.Name != "":
	case strings.Contains(entry.Key, ":"):
		r.Add(entry.Pos, fmt.Sprintf("%.120q fits no declared issuer", entry.Key), "write a token's name or <issuer>:<name>")
	default:
		r.Unknown(entry.Pos, "token", entry.Key, tokens)
	}
	return found
}
