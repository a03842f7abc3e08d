package manager

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/sandbox/internal/repo"
)

const maxURL = 2000

var dnsLabel = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)

// check refuses a spec that asks for more than the config gives.
func (s *settings) check(spec api.SandboxSpec) error {
	workspace, known := s.Workspaces[spec.Workspace]
	if !known {
		return fmt.Errorf("sandbox-manager's config has no Workspace %.40q: apply the Instance again", spec.Workspace)
	}
	var asked []string
	for _, repo := range spec.Repos {
		asked = append(asked, repo.Slot)
	}
	if slots := slices.Sorted(maps.Keys(workspace.Repos)); !slices.Equal(slots, slices.Sorted(slices.Values(asked))) {
		return fmt.Errorf("the run's Repo Slots are not those of its Workspace, %q", slots)
	}
	for _, slot := range slotsOf(spec) {
		if err := s.checkSlot(slot, workspace.Repos[slot.Slot]); err != nil {
			return fmt.Errorf("Repo Slot %q: %w", slot.Slot, err) //nolint:staticcheck // The capitals are the name's own.
		}
	}
	return nil
}

func (s *settings) checkSlot(slot repoSlot, bound string) error {
	switch {
	case bound != "" && slot.URL != bound:
		return errors.New("the url is not the one that the Workspace binds")
	case len(slot.URL) > maxURL:
		return fmt.Errorf("the url is longer than %d bytes", maxURL)
	case slot.Ref != "" && !config.IsRef(slot.Ref):
		return fmt.Errorf("the ref %.100q is not the name of a branch, a tag or a commit, of at most %d bytes", slot.Ref, config.MaxRef)
	}
	_, err := s.remote(slot)
	return err
}

// repoSlot is a Repo Slot of one Sandbox, with the key of its Workspace.
type repoSlot struct {
	api.Repo
	workspace string
}

func slotsOf(spec api.SandboxSpec) (slots []repoSlot) {
	for _, binding := range spec.Repos {
		slots = append(slots, repoSlot{binding, spec.Workspace})
	}
	return slots
}

func (s *settings) isPerRun(slot repoSlot) bool {
	return s.Workspaces[slot.workspace].Repos[slot.Slot] == ""
}

// remote is asked before each fetch, since git.credentials can change while a Sandbox lives.
func (s *settings) remote(slot repoSlot) (repo.Remote, error) {
	u, err := config.RepoURL(slot.URL)
	if err == nil && s.isPerRun(slot) {
		err = s.Credentials.CheckPerRun(config.RepoIdentity(u))
	}
	if err != nil {
		return repo.Remote{}, err
	}
	remote, err := repo.NewRemote(slot.URL, &s.SandboxManager, s.files)
	remote.Base = slot.Ref
	return remote, err
}

// identityOf is for a Repo that check has passed.
func identityOf(repo api.Repo) string {
	u, err := config.RepoURL(repo.URL)
	if err != nil {
		return ""
	}
	return config.RepoIdentity(u)
}
