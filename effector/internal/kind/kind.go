// Package kind is what a kind of Effect must provide. A new kind is a package with a [Prepare],
// and a line in the list in package app.
package kind

import (
	"context"
	"encoding/json"

	"jr2.local/effector/internal/fence"
)

// Outcomes that kinds share.
const (
	// Refused says that the effector would not make the call, and sent nothing.
	Refused = "refused"
	// Unreachable says that the effector could not connect, and sent nothing.
	Unreachable = "unreachable"
	// Unknown says that the target may have acted.
	Unknown = "unknown"
)

// Prepare checks a request against the fence, and does no I/O: it runs for every copy of a start.
// An error settles the Effect as [Refused], with the error's text as the reason.
type Prepare func(f *fence.Fence, request json.RawMessage) (Call, error)

// Call is an Effect that is ready to go out.
type Call struct {
	// Target names what the call waits on. Calls to one target share a part of the capacity.
	Target string
	// MaxOutput is about how many bytes the call may read.
	MaxOutput int
	// Send makes the call. It runs at most once, and ctx ends at the Effect's timeout.
	Send func(ctx context.Context) Output
}

// Output is how an Effect ended.
type Output struct {
	Outcome string
	// Reason says why there is no answer. It is scrubbed for the kind, and logged.
	Reason string
	// Fields are the kind's own, and stand beside the outcome. The kind scrubs them, because it
	// must do so before it cuts any.
	Fields map[string]any
}
