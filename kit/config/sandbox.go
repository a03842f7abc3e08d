package config

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"jr2.local/kit/api"
)

// SandboxManager is sandbox-manager's config.json. The only secrets in its folder are those that read repositories.
type SandboxManager struct {
	Common
	// Workspaces lists the only Sandboxes that it makes, by a key that changes with the entry.
	Workspaces  map[string]Workspace `json:"workspaces,omitempty"`
	Credentials GitCredentials       `json:"credentials,omitempty"`
	LeaseMs     int64                `json:"leaseMs"`
	// Most is how many local Sandboxes run at once. The rest wait.
	Most int `json:"most,omitempty"`
	// Own lists the Instance's services and stores, as hosts, addresses or CIDRs. No Custodian lets code reach them.
	Own []string `json:"own,omitempty"`
	// Pods is for the Kubernetes provider.
	Pods Pods `json:"pods,omitzero"`
}

// Workspace is what all Sandboxes of one `workspace:` have in common.
type Workspace struct {
	// Repos maps each slot to its URL, or to "" if each run names its own. That must match a credential.
	Repos map[string]string `json:"repos,omitempty"`
	Size  api.Size          `json:"size"`
	// Image and User are the references of the Sandbox Image and the User Container's.
	Image string `json:"image,omitempty"`
	User  string `json:"user,omitempty"`
	// Held names the secrets of which Workspace code gets Stand-ins.
	Held    []string               `json:"held,omitempty"`
	Servers map[string]StdioServer `json:"servers,omitempty"`
	// Effector says that it has a Sandbox Effector.
	Effector bool `json:"effector,omitempty"`
}

// StdioServer is an entry of `mcp` that runs in a Sandbox.
type StdioServer struct {
	Command   string   `json:"command"`
	Args      []string `json:"args,omitempty"`
	TimeoutMs int64    `json:"timeoutMs"`
}

// Pods is where and how Sandboxes run on Kubernetes.
type Pods struct {
	// Images has those of sandboxd, the Custodian and the Sandbox Effector.
	Images            map[api.Service]string `json:"images,omitempty"`
	RuntimeClassName  string                 `json:"runtimeClassName,omitempty"`
	PriorityClassName string                 `json:"priorityClassName,omitempty"`
	NodeSelector      map[string]string      `json:"nodeSelector,omitempty"`
	// Tolerations is Kubernetes' own list.
	Tolerations json.RawMessage `json:"tolerations,omitempty"`
	PullSecrets []string        `json:"pullSecrets,omitempty"`
}

// The labels of a Sandbox's pod, with its name and its Workspace's key. The NetworkPolicies select by the first.
const (
	SandboxLabel   = "jr2.dev/sandbox"
	WorkspaceLabel = "jr2.dev/workspace"
)

// FolderOf names the folder that converge writes for the Custodian or the Sandbox Effector of a
// Workspace. It stands beside the services' own. On Kubernetes it is the Secret jr2-<that name>.
func FolderOf(program api.Service, workspace string) api.Service {
	return program + "-" + api.Service(workspace)
}

// Custodian is the Custodian's config.json. Each Held secret is a [SecretFile].
type Custodian struct {
	Common
	Held map[string]Binding `json:"held,omitempty"`
}

// Binding says where a Held secret's value may go.
type Binding struct {
	// Hosts are host:port in lower case, reached over TLS.
	Hosts []string `json:"hosts"`
	// Headers are in lower case, and never empty.
	Headers []string `json:"headers"`
	// Paths are prefixes. None means every path.
	Paths []string `json:"paths,omitempty"`
}

// SandboxEffector is the Sandbox Effector's config.json. Each secret that it names is a [SecretFile].
type SandboxEffector struct {
	Common
	// Fence lists the only calls that its http Effects make.
	Fence []Target `json:"fence,omitempty"`
	// CommandSecrets lists the only secrets that a command can be given.
	CommandSecrets []string       `json:"commandSecrets,omitempty"`
	Credentials    GitCredentials `json:"credentials,omitempty"`
}

// GitCredentials is `git.credentials`.
type GitCredentials []GitCredential

// GitCredential is one of them, with only what its holder spends: sandbox-manager's has the token or key
// that reads, and a Sandbox Effector's those that push and sign. Each names a secret.
type GitCredential struct {
	// Match is "*", or the start of a [RepoIdentity] in whole segments.
	Match  string `json:"match"`
	Token  string `json:"token,omitempty"`
	SSHKey string `json:"sshKey,omitempty"`
	// User goes with Token. KnownHosts is the text of ssh's file.
	User       string `json:"user,omitempty"`
	KnownHosts string `json:"knownHosts,omitempty"`

	SignSSHKey string `json:"signSshKey,omitempty"`
	SignGPGKey string `json:"signGpgKey,omitempty"`
	// Signer commits what is signed, and Committer a squash that is not.
	Signer    GitPerson `json:"signer,omitzero"`
	Committer GitPerson `json:"committer,omitzero"`
}

// GitPerson is a name in a commit.
type GitPerson struct {
	Name  string `json:"name"`
	Email string `json:"email"`
}

// For returns the entry with the longest match for a repository's identity.
func (all GitCredentials) For(identity string) (best GitCredential, found bool) {
	longest := -1
	for _, entry := range all {
		prefix := entry.prefix()
		if matches := prefix == "" || strings.HasPrefix(identity+"/", prefix+"/"); matches && len(prefix) > longest {
			best, longest = entry, len(prefix)
		}
	}
	return best, longest >= 0
}

func (c GitCredential) prefix() string {
	return strings.TrimSuffix(strings.TrimSuffix(c.Match, "*"), "/")
}

// CheckPerRun says why a run may not name this repository. Whoever starts the run chooses its host,
// so a token or a key goes there only if its entry names that host.
func (all GitCredentials) CheckPerRun(identity string) error {
	switch entry, found := all.For(identity); {
	case !found:
		return fmt.Errorf("a run may name only a repository that an entry of git.credentials matches, and none matches %s", identity)
	case entry.prefix() == "" && entry.Token+entry.SSHKey != "":
		return fmt.Errorf(`the run names %s, and the credential of match: "*" does not go to a host that a run chooses: `+
			"in git.credentials, write a match that names the host", identity)
	}
	return nil
}

// SandboxVariable holds a [Sandbox] as JSON, in the environment of each of a Sandbox's programs.
const SandboxVariable = "JR2_SANDBOX"

// Where a Sandbox's programs find things, under either provider.
const (
	// CustodianAddress is the Custodian, as Workspace code sees it. /repos/<slot> there is each clone's origin.
	CustodianAddress = "127.0.0.1:15001"
	// ReposDir has each slot's cache, read-only, where the provider can mount it.
	ReposDir = "/repos"
	// ScratchDir is the Sandbox Effector's own.
	ScratchDir = "/scratch"
)

// Sandbox is what sandbox-manager tells one program of one Sandbox. Each gets only its own part.
type Sandbox struct {
	Name  string     `json:"name"`
	Repos []api.Repo `json:"repos,omitempty"`
	// Keys are those of the signed wire, by peer.
	Keys map[api.Service][]byte `json:"keys,omitempty"`
	// StandIns maps each Held secret to its Stand-in, for sandboxd and the Custodian.
	StandIns map[string]string `json:"standIns,omitempty"`
	// CA is PEM: the certificate under which the Custodian answers for a bound host.
	CA string `json:"ca,omitempty"`
	// Size bounds the commands of sandboxd and of the Sandbox Effector.
	Size api.Size `json:"size,omitzero"`

	// These are sandboxd's. CABundle is the Instance's.
	Servers  map[string]StdioServer `json:"servers,omitempty"`
	CABundle string                 `json:"caBundle,omitempty"`

	// These are the Custodian's. It finds sandbox-manager among its Peers.
	CAKey      string   `json:"caKey,omitempty"`
	FetchToken string   `json:"fetchToken,omitempty"`
	Own        []string `json:"own,omitempty"`

	// PerRun tells the Sandbox Effector the slots whose URL the run has named.
	PerRun []string `json:"perRun,omitempty"`
	// CustodianSocket is set for a local Sandbox Effector, which shares the host's network. A command
	// then gets a network of its own, in which CustodianAddress leads to this Unix socket.
	CustodianSocket string `json:"custodianSocket,omitempty"`
}

// TakeSandbox reads [SandboxVariable], and removes it so that no child inherits it.
func TakeSandbox() (s Sandbox, err error) {
	if err := json.Unmarshal([]byte(os.Getenv(SandboxVariable)), &s); err != nil {
		return s, fmt.Errorf("%s is not as sandbox-manager sets it: %w", SandboxVariable, err)
	}
	return s, os.Unsetenv(SandboxVariable)
}
