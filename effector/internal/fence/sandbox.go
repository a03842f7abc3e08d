package fence

import (
	"fmt"
	"slices"

	"jr2.local/kit/config"
	"jr2.local/kit/oauth"
	"jr2.local/kit/secret"
)

// LoadSandbox is [Load] for a Sandbox Effector's files.
func LoadSandbox(files config.Files, tokens *oauth.Cache) (*Fence, error) {
	f, err := Load(files, tokens)
	if err != nil {
		return nil, err
	}
	if err := files.Decode(config.SettingsFile, &f.sandbox); err != nil {
		return nil, err
	}
	f.files = files
	names := slices.Clone(f.sandbox.CommandSecrets)
	for _, entry := range f.sandbox.Credentials {
		names = append(names, entry.Token, entry.SSHKey, entry.SignSSHKey, entry.SignGPGKey)
	}
	for _, name := range names {
		if _, held := f.secrets[name]; name != "" && !held {
			return nil, fmt.Errorf("the secret %s has no value", name)
		}
	}
	return f, nil
}

// CommandSecret returns a secret that a command may be given: as a variable's value, and as a file,
// which keeps its final newline.
func (f *Fence) CommandSecret(name string) (value, file secret.Value, err error) {
	if !slices.Contains(f.sandbox.CommandSecrets, name) {
		return value, file, fmt.Errorf("this Workspace has no secret %s for commands: it may have been removed from jr2.yaml", name)
	}
	return f.secrets[name], secret.New(string(f.files[config.SecretFile(name)])), nil
}

// GitCredential is an entry of git.credentials with its values. What it lacks is empty.
type GitCredential struct {
	Token, SSHKey, SignSSHKey, SignGPGKey secret.Value
	User, KnownHosts                      string
	Signer, Committer                     config.GitPerson
	// CABundle is the Instance's.
	CABundle string
}

// GitCredential returns what a push to a repository may spend.
func (f *Fence) GitCredential(identity string) GitCredential {
	entry, _ := f.sandbox.Credentials.For(identity) // With none, the push is anonymous.
	return GitCredential{
		Token: f.secrets[entry.Token], SSHKey: f.secrets[entry.SSHKey],
		SignSSHKey: f.secrets[entry.SignSSHKey], SignGPGKey: f.secrets[entry.SignGPGKey],
		User: entry.User, KnownHosts: entry.KnownHosts, Signer: entry.Signer, Committer: entry.Committer,
		CABundle: f.sandbox.CABundle,
	}
}

// CheckPerRun says why nothing may be pushed to a repository that a run has named.
func (f *Fence) CheckPerRun(identity string) error {
	return f.sandbox.Credentials.CheckPerRun(identity)
}
