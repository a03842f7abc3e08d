// Package kind is what a kind of Effect must provide. A new kind is a package with a [Kind],
// and a line in the list in package app.
package kind

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"jr2.local/effector/internal/fence"
	"jr2.local/kit/api"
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

// Kind is one kind of Effect.
type Kind struct {
	// Prepare checks a start against the fence, and does no I/O: it runs for every copy of the start.
	Prepare func(*fence.Fence, api.EffectStart) (Call, error)
	// Refusal is the output of a start that cannot run, for Prepare's error or another reason.
	Refusal func(reason string) Output
}

// Prepare is that of a kind which reads only the request, and has the outcome [Refused].
type Prepare func(f *fence.Fence, request json.RawMessage) (Call, error)

// Of returns the Kind of such a Prepare.
func Of(prepare Prepare) Kind {
	return Kind{func(f *fence.Fence, start api.EffectStart) (Call, error) { return prepare(f, start.Request) }, Refusal}
}

// Refusal is the output of a call that was not made.
func Refusal(reason string) Output { return Output{Outcome: Refused, Reason: reason} }

const (
	defaultMaxBody = 64 << 10
	largestMaxBody = 4 << 20
)

// Decode reads a kind's request, and refuses a field that it does not know. maxBody points at the
// request's bound on its output.
func Decode(data json.RawMessage, request any, maxBody *int) error {
	*maxBody = defaultMaxBody
	if err := Read(data, request); err != nil {
		return err
	}
	if *maxBody < 0 || *maxBody > largestMaxBody {
		return fmt.Errorf("maxBody must be from 0 to %d", largestMaxBody)
	}
	return nil
}

// Read is [Decode] for a request with no maxBody.
func Read(data json.RawMessage, request any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(request); err != nil {
		return fmt.Errorf("the request is unreadable: %w", err)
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
	// Stoppable has a stop end Send's ctx.
	Stoppable bool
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
