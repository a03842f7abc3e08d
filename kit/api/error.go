package api

import (
	"fmt"
	"net/http"

	"jr2.local/kit/caller"
)

// Error is a refusal whose words are meant for the client. Any other error that a handler
// returns is logged, and the client learns only that the request failed.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`

	// Scope, Workflow and Gate say what a 403 lacked.
	Scope    caller.Scope `json:"scope,omitempty"`
	Workflow string       `json:"workflow,omitempty"`
	Gate     string       `json:"gate,omitempty"`
	// AcceptsNow lists the events that a Gate would take in place of the refused one.
	AcceptsNow []string `json:"acceptsNow,omitzero"`
	// Agents lists a run's Agents, for a Steering message that named another.
	Agents []string `json:"agents,omitempty"`
	// Holders lists the runs that hold the slots which a start or a retry needs, oldest first.
	Holders []string `json:"holders,omitempty"`
	// Report has one line for each problem of a 422.
	Report []string `json:"report,omitempty"`

	// Cause is logged and never sent.
	Cause error `json:"-"`
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }

// Errorf returns a refusal with that status.
func Errorf(status int, format string, args ...any) *Error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// Unauthorized refuses a missing or bad credential, and does not say which.
func Unauthorized() *Error { return Errorf(http.StatusUnauthorized, "unauthorized") }

// Unavailable reports an outage. The client may try again.
func Unavailable(message string, cause error) *Error {
	return &Error{Status: http.StatusServiceUnavailable, Message: message, Cause: cause}
}

// Forbidden refuses a Caller that lacks a scope. workflow and gate are empty where unknown.
func Forbidden(scope caller.Scope, workflow, gate string) *Error {
	message := fmt.Sprintf("this needs the %s scope", scope)
	switch {
	case gate != "":
		message += fmt.Sprintf(" on Gate %q of Workflow %q", gate, workflow)
	case workflow != "":
		message += fmt.Sprintf(" on Workflow %q", workflow)
	}
	return &Error{Status: http.StatusForbidden, Message: message, Scope: scope, Workflow: workflow, Gate: gate}
}
