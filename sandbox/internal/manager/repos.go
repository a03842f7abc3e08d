package manager

import (
	"crypto/subtle"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/gorilla/mux"

	"jr2.local/kit/api"
	"jr2.local/sandbox/internal/provider"
	"jr2.local/sandbox/internal/repo"
)

// maxReaders bounds the requests for one slot of one Sandbox, each of which runs a git.
const maxReaders = 16

// admit lets a Sandbox's Custodian, and nobody else, read that Sandbox's own slots while it lives.
func (m *manager) admit(serve func(http.ResponseWriter, *http.Request, repoSlot) error) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		name, slot := mux.Vars(r)["sandbox"], mux.Vars(r)["slot"]
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if want := m.settings.Get().fetchToken(name); want == "" || !strings.EqualFold(scheme, "Bearer") ||
			subtle.ConstantTimeCompare([]byte(token), []byte(want)) != 1 {
			return api.Unauthorized()
		}
		sandbox, err := m.provider.Get(r.Context(), name)
		if errors.Is(err, provider.ErrNotFound) || err == nil && isOver(sandbox) {
			return api.Errorf(http.StatusGone, "the Sandbox has ended")
		} else if err != nil {
			return unavailable(err)
		}
		i := slices.IndexFunc(sandbox.Spec.Repos, func(repo api.Repo) bool { return repo.Slot == slot })
		if i < 0 {
			return api.Errorf(http.StatusNotFound, "the Sandbox has no Repo Slot %.80q", slot)
		}
		defer m.countReaders(name+"/"+slot, -1)
		if m.countReaders(name+"/"+slot, 1) > maxReaders {
			return api.Errorf(http.StatusTooManyRequests, "at most %d fetches of a Repo Slot run at once", maxReaders)
		}
		ctx, cancel := m.untilClosing(r.Context(), repo.FetchTimeout)
		defer cancel()
		return serve(w, r.WithContext(ctx), slotsOf(sandbox.Spec)[i])
	}
}

func (m *manager) countReaders(slot string, change int) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reading[slot] += change
	if m.reading[slot] == 0 {
		delete(m.reading, slot)
	}
	return m.reading[slot]
}

func (m *manager) advertise(w http.ResponseWriter, r *http.Request, slot repoSlot) error {
	query := r.URL.Query()
	if query.Get("service") != "git-upload-pack" {
		return api.Errorf(http.StatusForbidden, "a Sandbox can only fetch: its Machine pushes, with a push Effect")
	}
	refresh := m.refresh
	if query.Get("stale") == "ok" {
		refresh = m.fillCache
	}
	if err := refresh(r.Context(), slot); err != nil {
		return remoteFailed(w, r, err)
	}
	return m.cache.Advertise(w, r, identityOf(slot.Repo))
}

func (m *manager) upload(w http.ResponseWriter, r *http.Request, slot repoSlot) error {
	// Where each replica has its own cache, another may have given the advertisement.
	if !m.cache.Has(r.Context(), identityOf(slot.Repo), "") {
		if err := m.refresh(r.Context(), slot); err != nil {
			return remoteFailed(w, r, err)
		}
	}
	return m.cache.Upload(w, r, identityOf(slot.Repo))
}

// remoteFailed answers in plain text, which is what git shows to whoever ran it. No outage of ours has this
// status, so sandboxd knows not to wait.
func remoteFailed(w http.ResponseWriter, r *http.Request, err error) error {
	if r.Context().Err() != nil {
		return err
	}
	slog.WarnContext(r.Context(), "a Sandbox's fetch failed", "error", err)
	http.Error(w, err.Error(), http.StatusFailedDependency)
	return nil
}
