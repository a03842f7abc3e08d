package compile

import (
	"cmp"
	"slices"
	"strings"

	"jr2.local/cli/internal/instance"
	"jr2.local/kit/config"
)

// spendable lists the part of each entry that a Repo Slot with that URL can spend. For a per-run slot, whose
// URL is "", that is every entry: one with no credential still keeps a shorter match's from being used.
func (p *Plan) spendable(address string, part func(instance.GitCredential) config.GitCredential) (entries config.GitCredentials) {
	if address == "" {
		for _, entry := range p.Config.Git {
			entries = append(entries, part(entry))
		}
		return entries
	}
	u, err := config.RepoURL(address)
	if err != nil {
		return nil
	}
	whole, found := p.Config.Git.For(config.RepoIdentity(u))
	if !found {
		return nil
	}
	entry := part(whole)
	if u.Scheme == "ssh" {
		entry.Token = ""
	} else {
		entry.SSHKey = ""
	}
	return config.GitCredentials{entry}
}

func (p *Plan) readers(address string) config.GitCredentials {
	return p.spendable(address, func(entry instance.GitCredential) config.GitCredential { return entry.Read })
}

func (p *Plan) pushers(address string, sign bool) config.GitCredentials {
	return p.spendable(address, func(entry instance.GitCredential) config.GitCredential {
		if !sign {
			entry.Push.SignSSHKey, entry.Push.SignGPGKey = "", ""
		}
		return entry.Push
	})
}

// joinCredentials gives one entry for each match, with each secret that some of them name and that has a value here.
func (s Site) joinCredentials(entries config.GitCredentials) (joined config.GitCredentials) {
	for _, entry := range entries {
		i := slices.IndexFunc(joined, func(other config.GitCredential) bool { return other.Match == entry.Match })
		if i < 0 {
			i, joined = len(joined), append(joined, entry)
		}
		more := secretFields(&entry)
		for n, name := range secretFields(&joined[i]) {
			if *name = cmp.Or(*name, *more[n]); len(s.Lacks(*name)) > 0 {
				*name = ""
			}
		}
	}
	slices.SortFunc(joined, func(a, b config.GitCredential) int { return strings.Compare(a.Match, b.Match) })
	return joined
}

func secretFields(entry *config.GitCredential) []*string {
	return []*string{&entry.Token, &entry.SSHKey, &entry.SignSSHKey, &entry.SignGPGKey}
}

func gitSecrets(entries ...config.GitCredential) (names []string) {
	for _, entry := range entries {
		for _, name := range secretFields(&entry) {
			names = append(names, *name)
		}
	}
	return sortedSet(names)
}

func (p *Plan) isGitSecret(name string) bool {
	return slices.ContainsFunc(p.Config.Git, func(entry instance.GitCredential) bool {
		return slices.Contains(gitSecrets(entry.Read, entry.Push), name)
	})
}

// reach words the repositories on which a Repo Slot can spend entry.
func reach(address string, entry config.GitCredential) string {
	switch u, err := config.RepoURL(address); {
	case err == nil:
		return config.RepoIdentity(u)
	case entry.Match == "*":
		return "any repository that a run names"
	}
	return "a run's repository in " + entry.Match
}
