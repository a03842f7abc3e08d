package api

import (
	"bytes"
	"encoding/json"
	"time"
)

// A boot is one life of one effector process. It runs each Effect id at most once, and an Effect's
// start names the one boot that may run it.
//
// Times in these messages are milliseconds of the boot's own uptime, so no two clocks must agree.

const (
	// StartWindow is how far past the boot's uptime runhost sets a start's NotAfter.
	StartWindow = 3 * time.Second
	// EffectWait is how long a start waits for the outcome before it answers EffectRunning.
	EffectWait = 10 * time.Second
	// EffectsWait is that for several starts in one message.
	EffectsWait = 20 * time.Millisecond
)

// BootQuery polls a boot.
type BootQuery struct {
	// Confirm lists Effects whose outcome runhost no longer needs from this boot.
	Confirm []string `json:"confirm,omitempty"`
}

// Boot answers a poll.
type Boot struct {
	ID     string `json:"id"`
	Uptime int64  `json:"uptime"`
	// Draining says that the boot starts nothing new.
	Draining bool `json:"draining,omitempty"`
	// Unconfirmed lists up to 1,000 Effects whose outcome has waited a while, as when the runhost
	// that committed it died before confirming.
	Unconfirmed []string `json:"unconfirmed,omitempty"`
}

// EffectStart starts an Effect or, sent again, asks for its outcome. Unlike other messages it may
// hold no unknown field: an effector that skipped one would make a different call.
type EffectStart struct {
	ID   string `json:"id"`
	Boot string `json:"boot"`
	// NotAfter is the uptime past which the boot refuses to begin.
	NotAfter int64 `json:"notAfter"`
	// Run and Slot are for logs and spans.
	Run  string `json:"run"`
	Slot string `json:"slot"`
	Kind string `json:"kind"`
	// Timeout is in milliseconds. It is 0 for an mcp Effect that takes its server's.
	Timeout int64           `json:"timeout"`
	Request json.RawMessage `json:"request"`
	// Cut is set for the Sandbox Effector, if the Workspace has Repo Slots.
	Cut *Cut `json:"cut,omitempty"`
	// Trace is the traceparent of a start whose message is part of another trace.
	Trace string `json:"trace,omitempty"`
}

// EffectStarts is several starts.
type EffectStarts struct {
	Starts []EffectStart `json:"starts"`
}

// EffectStates answers each of [EffectStarts], in order.
type EffectStates struct {
	States []EffectState `json:"states"`
}

// UnmarshalJSON refuses unknown fields.
func (s *EffectStart) UnmarshalJSON(data []byte) error {
	type plain EffectStart
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode((*plain)(s))
}

// EffectStop bars an id at a boot. A command that has begun is killed, and any other call goes on.
type EffectStop struct {
	ID       string `json:"id"`
	Boot     string `json:"boot"`
	NotAfter int64  `json:"notAfter"`
}

// What a boot knows of an Effect.
const (
	EffectRunning = "running"
	EffectSettled = "settled"
	// EffectNever is a promise: this boot has not run the id, and never will.
	EffectNever = "never"
	// EffectOtherBoot says that the message names another boot, so it was not acted on.
	EffectOtherBoot = "other-boot"
	// EffectNoRoom is the 503 of one start among several: nothing was recorded, so ask again.
	EffectNoRoom = "no-room"
)

// EffectState answers a start or a stop.
type EffectState struct {
	State string `json:"state"`
	// Output is set at EffectSettled: {outcome, ...}, scrubbed of secrets.
	Output json.RawMessage `json:"output,omitempty"`
}
