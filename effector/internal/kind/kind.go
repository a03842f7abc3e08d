// Package kind is what a kind of Effect must provide. A new kind is a package with a [Prepare],
// and a line in the list in package app.
package kind

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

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

const (
	defaultMaxBody = 64 << 10
	largestMaxBody = 4 << 20
)

// Decode reads a kind's request, and refuses a field that it does not know. maxBody points at the
// request's bound on its output.
func Decode(data json.RawMessage, request any, maxBody *int) error {
	*maxBody = defaultMaxBody
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(request); err != nil {
		return fmt.Errorf("the request is unreadable: %w", err)
	}
	if *maxBody < 0 || *maxBody > largestMaxBody {
		return fmt.Errorf("maxBody must be from 0 to %d", largestMaxBody)
	}
	return nil
}

// Call is an Effect that is ready to go out.
type Call struct {
	// Target names what the call waits on. Calls to one target share a part of the capacity.
	Target string
	// MaxOutput is about how many bytes the call may read.
	MaxOutput int
	// Timeout applies if the start has none.
	Timeout time.Duration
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
