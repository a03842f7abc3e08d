package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"jr2.local/kit/api"
)

const probeTime = 5 * time.Second

// Probe asks a model's provider whether it knows the key and the model. It spends no tokens.
func (all *Providers) Probe(ctx context.Context, model string) api.Probe {
	p, id, err := all.find(model)
	if err != nil {
		return api.Probe{Refused: err.Error()}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, probeTime, fmt.Errorf("no answer in %s", probeTime))
	defer cancel()
	ids, err := watched(ctx, probeTime, func(ctx context.Context, _ *watch) ([]string, error) { return p.list(ctx) })
	refused, _ := errors.AsType[*refusal](err)
	switch {
	case refused != nil && refused.ofKey():
		return api.Probe{Refused: p.explain(fmt.Errorf("%s refused its key: %w", p.name, err))}
	case err != nil:
		return api.Probe{Silent: p.explain(fmt.Errorf("%s gave no list of models: %w", p.name, err))}
	case slices.Contains(ids, id):
		return api.Probe{}
	}
	// A list leaves out aliases, and llama.cpp answers to any name.
	_, err = watched(ctx, probeTime, func(ctx context.Context, _ *watch) (any, error) { return nil, p.lookUp(ctx, id) })
	if refused, ok := errors.AsType[*refusal](err); ok && refused.ofModel(id) {
		return api.Probe{Refused: p.explain(fmt.Errorf("%s has no model %s: %w", p.name, id, err))}
	} else if err != nil {
		return api.Probe{Silent: p.explain(fmt.Errorf("%s does not list the model %s; it lists: %s", p.name, id, strings.Join(ids, ", ")))}
	}
	return api.Probe{}
}

// ofKey reports a refusal of the key itself. A good key may lack the scope to list models.
func (r *refusal) ofKey() bool {
	return !mentions(r.message, "scope", "permission") &&
		(r.status == http.StatusUnauthorized || r.status == http.StatusForbidden && mentions(r.message, "key", "token"))
}

// ofModel reports a 404 that is about the model, and not about the route.
func (r *refusal) ofModel(id string) bool {
	return r.status == http.StatusNotFound && strings.Contains(r.message, id) && mentions(r.message, "model") && !mentions(r.message, "/models")
}
