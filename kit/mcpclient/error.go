package mcpclient

import (
	"fmt"
	"net/http"

	"jr2.local/kit/secret"
)

// The ways in which a request gets no result.
const (
	// Refused says that the server, or this client, said no, and the request did not run.
	Refused = "refused"
	// Unreachable says that nothing of the request was sent.
	Unreachable = "unreachable"
	// InputRequired says that the server asked for input, which jr2 does not give. The tool may have begun.
	InputRequired = "input-required"
	// Unknown says that the request was sent, and the tool may have acted.
	Unknown = "unknown"
)

// JSON-RPC's error codes, and MCP's.
const (
	codeParse             = -32700
	codeInvalidRequest    = -32600
	codeNoMethod          = -32601
	codeInvalidParams     = -32602
	codeNoResource        = -32002
	codeHeaderMismatch    = -32020
	codeMissingCapability = -32021
	codeWrongRevision     = -32022
	codeURLElicitation    = -32042
)

// maxSaid is how much of a server's words an Error's text keeps.
const maxSaid = 1 << 10

// Error says why a request has no result. It holds no secret.
type Error struct {
	Outcome string
	// Cause is in jr2's words, and Said in the server's.
	Cause, Said string
	// Status and Code are the HTTP status and JSON-RPC code of a server's error, or 0.
	Status, Code int
	// noToken says that the server's OAuth2 provider refused the client.
	noToken bool
}

func (e *Error) Error() string {
	switch {
	case e.Said == "":
		return e.Cause
	case len(e.Said) > maxSaid:
		return e.Cause + ": " + secret.Cut(e.Said, maxSaid) + " [jr2 cut this message at 1 KiB]"
	}
	return e.Cause + ": " + e.Said
}

// Denied reports whether the server or its provider turned the credential down.
func (e *Error) Denied() bool {
	return e.noToken || e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden
}

// before turns the failure of a step that comes before a request into that request's.
func (e *Error) before(step string) *Error {
	failure := *e
	failure.Cause = step + " failed: " + e.Cause
	failure.Outcome = Unreachable
	if e.Outcome == Refused || e.Code != 0 && e.Status < http.StatusInternalServerError {
		failure.Outcome = Refused
	}
	return &failure
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (s *Server) rpcFailure(method string, answered *rpcError) *Error {
	failure := &Error{
		Outcome: Unknown, Code: answered.Code,
		Cause: fmt.Sprintf("the server answered with the error %d", answered.Code), Said: s.scrubber.Scrub(answered.Message),
	}
	switch answered.Code {
	case codeParse, codeInvalidRequest, codeNoMethod, codeInvalidParams, codeHeaderMismatch, codeWrongRevision:
		failure.Outcome = Refused
	case codeNoResource:
		if method == methodRead {
			failure.Outcome = Refused
		}
	case codeURLElicitation, codeMissingCapability:
		failure.Outcome, failure.Cause = InputRequired, askedForInput
	}
	return failure
}

const askedForInput = "the server asked for input, which jr2 does not give"

// NotMCP reports an answer that has not the shape that its request calls for.
func NotMCP() *Error { return &Error{Outcome: Unknown, Cause: "the answer is not MCP's"} }
