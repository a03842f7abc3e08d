package api

import (
	"encoding/json"
	"regexp"
)

// WorkDir is where Workspace code sees its files.
const WorkDir = "/work"

// The kinds of Effect that need a Sandbox. An http Effect does if its body is a file.
const (
	KindCommand  = "command"
	KindWorktree = "worktree"
	KindPush     = "push"
)

var commitID = regexp.MustCompile(`^[0-9a-f]{40}$`)

// IsCommit reports whether text is the full id of a commit, and so no option or expression to git.
func IsCommit(text string) bool { return commitID.MatchString(text) }

// EffectOps are the routes by which runhost has one party run Effects.
type EffectOps struct {
	Poll  Op[BootQuery, Boot]
	Start Op[EffectStart, EffectState]
	Stop  Op[EffectStop, EffectState]
}

func effectOps(owner Service) EffectOps {
	return EffectOps{
		Op[BootQuery, Boot]{internal("POST", "/boot", owner, Runhost, smallMessage)},
		Op[EffectStart, EffectState]{internal("POST", "/effects/start", owner, Runhost, MaxEffectRequest+smallMessage)},
		Op[EffectStop, EffectState]{internal("POST", "/effects/stop", owner, Runhost, smallMessage)},
	}
}

// The routes of the Sandbox Effector.
var (
	SandboxEffectorEffects = effectOps(SandboxEffector)
	// ReadTip gives the commit of a cut's branch. runhost stores it before a push, so that a second try pushes no other.
	ReadTip = Op[Cut, Tip]{internal("POST", "/tip", SandboxEffector, Runhost, smallMessage)}
)

// Cut is runhost's record of the Worktree that an Effect names. The Sandbox Effector takes the
// branch from here, and never from what the Agent can write.
type Cut struct {
	Slot string `json:"slot"`
	Path string `json:"path"`
	// Branch is empty for a detached cut.
	Branch string `json:"branch,omitempty"`
	// Commit is a push's source, or the commit of a detached cut.
	Commit string `json:"commit,omitempty"`
	// Pairs are the branch's earlier pushes, oldest first.
	Pairs []Pair `json:"pairs,omitempty"`
}

// Pair is one push: the Agent's commit, and the one that went out for it.
type Pair struct {
	Source    string `json:"source"`
	Published string `json:"published"`
}

// Tip answers ReadTip with a commit, or says why there is none.
type Tip struct {
	Commit  string `json:"commit,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// CommandRequest is the request of a command. One whose Env names a secret is the Sandbox Effector's.
//
// Its output may have a field "log": more of what it printed than "tail" has. That goes to the run's
// history, and not to the Machine.
type CommandRequest struct {
	Argv []string `json:"argv"`
	// Worktree is the working directory.
	Worktree string              `json:"worktree"`
	Env      map[string]EnvValue `json:"env,omitempty"`
	// Tail is in characters.
	Tail int `json:"tail"`
	// SHA is set with pin.
	SHA string `json:"sha,omitempty"`
}

// EnvValue is text, a secret's value, or the path of a file that holds one.
type EnvValue struct {
	Text       string `json:"text,omitempty"`
	Secret     string `json:"secret,omitempty"`
	SecretFile string `json:"secretFile,omitempty"`
}

// WorktreeRequest is the request of a cut. It has a Branch or a Detach.
type WorktreeRequest struct {
	Path   string `json:"path"`
	Branch string `json:"branch,omitempty"`
	From   string `json:"from,omitempty"`
	Detach string `json:"detach,omitempty"`
	// Expect is "new", "existing" or empty.
	Expect string `json:"expect,omitempty"`
}

// PushRequest is the request of a push.
//
// Where the published commit is not the source, its output has a field "bundle": a [BranchSync]'s, as
// base64. runhost passes it on, and hides it from the Machine.
type PushRequest struct {
	Worktree string `json:"worktree"`
	Slot     string `json:"slot"`
	// SHA is set with pin, and Message with Squash.
	SHA     string `json:"sha,omitempty"`
	Message string `json:"message,omitempty"`
	Squash  bool   `json:"squash,omitempty"`
	Sign    bool   `json:"sign,omitempty"`
	Force   bool   `json:"force,omitempty"`
}

// WorktreeOf gives the "worktree" that a request of any kind names.
func WorktreeOf(request json.RawMessage) string {
	var named struct {
		Worktree string `json:"worktree"`
	}
	_ = json.Unmarshal(request, &named) // Whoever runs an unreadable request refuses it.
	return named.Worktree
}
