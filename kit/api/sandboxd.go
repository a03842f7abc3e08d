package api

import (
	"encoding/json"
	"time"
)

// SandboxWait is how long sandboxd waits for a call's end or a pipe's output before it answers without.
const SandboxWait = 10 * time.Second

// What an Agent may do to its Workspace.
const (
	AccessWrite = "write"
	AccessRead  = "read"
)

// Attach clones each Repo Slot to /work/<slot>/default, unless that is done. It waits up to SandboxWait.
type Attach struct{}

// Attached says how far that is.
type Attached struct {
	Done bool `json:"done"`
	// Problem says why it never will be.
	Problem string `json:"problem,omitempty"`
}

// TurnSandbox is the Workspace of a Turn's Agent.
type TurnSandbox struct {
	Name   string `json:"name"`
	Access string `json:"access"`
	Cwd    string `json:"cwd"`
	// Epoch follows the conversation's name toward sandboxd, which may have seen later seqs than a restored conversation has.
	Epoch string `json:"epoch,omitempty"`
	// Servers names the Agent's stdio MCP servers.
	Servers []string `json:"servers,omitempty"`
}

// SandboxToolQuery asks for the Working tools, or for those of a conversation's own process of a stdio MCP server.
type SandboxToolQuery struct {
	Conversation string `json:"conversation"`
	Server       string `json:"server,omitempty"`
	Access       string `json:"access"`
}

// SandboxTools answers a SandboxToolQuery, and gives the Sandbox's Size.
type SandboxTools struct {
	Tools []SandboxTool `json:"tools"`
	Size  Size          `json:"size"`
}

// SandboxTool is one that a model may call.
type SandboxTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

// Size is the most that a Sandbox may use.
type Size struct {
	MemoryBytes int64 `json:"memoryBytes"`
	MilliCPU    int64 `json:"milliCpu"`
	DiskBytes   int64 `json:"diskBytes"`
}

// ToolUse makes a call or, sent again, asks for its result. A boot of sandboxd runs a Seq of a
// Conversation at most once, and keeps each conversation's last result.
type ToolUse struct {
	Conversation string `json:"conversation"`
	// Seq only rises within a conversation.
	Seq int64 `json:"seq"`
	// Resume only asks: a call that has not begun never will. It is set whenever the call may have been sent before.
	Resume    bool            `json:"resume,omitempty"`
	Server    string          `json:"server,omitempty"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Access    string          `json:"access"`
	Cwd       string          `json:"cwd"`
}

// ToolUsed answers a ToolUse.
type ToolUsed struct {
	// State is EffectRunning, EffectSettled or, for a Resume of a call that this boot has not seen, EffectNever.
	State string `json:"state"`
	// Result is MCP's CallToolResult.
	Result json.RawMessage `json:"result,omitempty"`
}

// ToolsEnd stops a conversation's running call.
type ToolsEnd struct {
	Conversation string `json:"conversation"`
	// Seq keeps a late message from stopping a later call.
	Seq int64 `json:"seq"`
	// Over also ends the conversation's stdio servers, and forgets its last result.
	Over bool `json:"over,omitempty"`
}

// Conversations names some as sandboxd knows them, each with its Epoch.
type Conversations struct {
	Names []string `json:"names"`
}

// BranchSync moves a branch from the Agent's commit to the one that was published in its place.
type BranchSync struct {
	Slot      string `json:"slot"`
	Branch    string `json:"branch"`
	Source    string `json:"source"`
	Published string `json:"published"`
	// Bundle is a git bundle that brings Published to a clone which has Source and the remote's branches.
	Bundle []byte `json:"bundle"`
}

// The results of a BranchSync.
const (
	SyncDone    = "synced"
	SyncAlready = "already"
	SyncSkipped = "skipped"
	SyncBusy    = "busy"
	SyncFailed  = "not-synced"
)

// BranchSynced answers a BranchSync.
type BranchSynced struct {
	Sync   string `json:"sync"`
	Reason string `json:"reason,omitempty"`
}

// A pipe joins a person to a program or a port in a Sandbox. Each direction counts its bytes, so
// every message is safe to send twice. One that nobody has read for a minute is closed.

// MaxPipeData bounds the Data of one message.
const MaxPipeData = 256 << 10

// PipeOpen runs Argv, or with none a shell, or connects to a Port of the Sandbox's loopback.
type PipeOpen struct {
	// ID is the client's own, and random.
	ID   string   `json:"id"`
	Argv []string `json:"argv,omitempty"`
	Port int      `json:"port,omitempty"`
	// Terminal gives the program one.
	Terminal *Terminal `json:"terminal,omitempty"`
}

// Terminal is the size and kind of one.
type Terminal struct {
	Rows    int    `json:"rows"`
	Columns int    `json:"columns"`
	Term    string `json:"term,omitempty"`
}

// PipeWrite gives a pipe its input from Offset on. A pipe that is gone is a 404.
type PipeWrite struct {
	ID     string    `json:"id"`
	Offset int64     `json:"offset"`
	Data   []byte    `json:"data,omitempty"`
	Resize *Terminal `json:"resize,omitempty"`
	// End closes the input after Data, and Close the whole pipe.
	End   bool `json:"end,omitempty"`
	Close bool `json:"close,omitempty"`
}

// PipeWritten gives how much of the input has been taken. The rest is to be sent again.
type PipeWritten struct {
	Offset int64 `json:"offset"`
}

// PipeRead asks for a pipe's output, and lets go of all before these offsets.
type PipeRead struct {
	ID        string `json:"id"`
	Offset    int64  `json:"offset"`
	ErrOffset int64  `json:"errOffset"`
}

// PipeOutput answers a PipeRead.
type PipeOutput struct {
	Data []byte `json:"data,omitempty"`
	// Err is a program's standard error, where it has no terminal.
	Err []byte `json:"err,omitempty"`
	// Ended says that nothing follows. Code is then a program's exit code.
	Ended bool `json:"ended,omitempty"`
	Code  int  `json:"code,omitempty"`
}

// The routes of sandboxd.
var (
	AttachRepos = Op[Attach, Attached]{internal("POST", "/attach", Sandboxd, SandboxManager, smallMessage)}

	SandboxdEffects = effectOps(Sandboxd)
	SyncBranch      = Op[BranchSync, BranchSynced]{internal("POST", "/sync", Sandboxd, Runhost, 4*MaxEffectRequest)}
	OpenPipe        = Op[PipeOpen, None]{internal("POST", "/pipes/open", Sandboxd, Runhost, smallMessage)}
	WritePipe       = Op[PipeWrite, PipeWritten]{internal("POST", "/pipes/write", Sandboxd, Runhost, smallMessage)}
	ReadPipe        = Op[PipeRead, PipeOutput]{internal("POST", "/pipes/read", Sandboxd, Runhost, smallMessage)}

	// ListServed gives the conversations that have a stdio server, and EndServed ends the servers of some.
	ListServed = Op[None, Conversations]{internal("POST", "/served/list", Sandboxd, Runhost, smallMessage)}
	EndServed  = Op[Conversations, None]{internal("POST", "/served/end", Sandboxd, Runhost, smallMessage)}

	ListTools = Op[SandboxToolQuery, SandboxTools]{internal("POST", "/tools/list", Sandboxd, Harness, smallMessage)}
	UseTool   = Op[ToolUse, ToolUsed]{internal("POST", "/tools/use", Sandboxd, Harness, MaxEffectRequest+smallMessage)}
	EndTools  = Op[ToolsEnd, None]{internal("POST", "/tools/end", Sandboxd, Harness, smallMessage)}
)
