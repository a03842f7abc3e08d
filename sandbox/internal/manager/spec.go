package manager

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

const (
	maxURL = 2000
	maxRef = 255
)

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
	for _, repo := range spec.Repos {
		if err := s.checkRepo(repo, workspace.Repos[repo.Slot]); err != nil {
			return fmt.Errorf("Repo Slot %q: %w", repo.Slot, err) //nolint:staticcheck // The capitals are the name's own.
		}
	}
	return nil
}

func (s *settings) checkRepo(repo api.Repo, bound string) error {
	switch {
	case bound != "" && repo.URL != bound:
		return errors.New("the url is not the one that the Workspace binds")
	case len(repo.URL) > maxURL:
		return fmt.Errorf("the url is longer than %d bytes", maxURL)
	case repo.Ref != "" && !isRef(repo.Ref):
		return fmt.Errorf("the ref %.100q is not the name of a branch, a tag or a commit, of at most %d bytes", repo.Ref, maxRef)
	}
	u, err := config.RepoURL(repo.URL)
	if err != nil {
		return err
	}
	if _, matched := s.Credentials.For(config.RepoIdentity(u)); bound == "" && !matched {
		return fmt.Errorf("a run may name only a repository that an entry of git.credentials matches, and none matches %s", config.RepoIdentity(u))
	}
	_, err = s.remote(repo.URL)
	return err
}

// isRef follows git-check-ref-format, and also refuses what git would read as an option or a forced refspec.
func isRef(ref string) bool {
	if len(ref) > maxRef || ref == "@" || !utf8.ValidString(ref) || strings.ContainsFunc(ref, unicode.IsControl) ||
		strings.ContainsAny(ref, ` ~^:?*[\`) || strings.Contains(ref, "..") || strings.Contains(ref, "@{") ||
		strings.HasPrefix(ref, "-") || strings.HasPrefix(ref, "+") || strings.HasSuffix(ref, ".") {
		return false
	}
	return !slices.ContainsFunc(strings.Split(ref, "/"), func(part string) bool {
		return part == "" || strings.HasPrefix(part, ".") || strings.HasSuffix(part, ".lock")
	})
}

// identityOf is for a Repo that check has passed.
func identityOf(repo api.Repo) string {
	u, err := config.RepoURL(repo.URL)
	if err != nil {
		return ""
	}
	return config.RepoIdentity(u)
}
