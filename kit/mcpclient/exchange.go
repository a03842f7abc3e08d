package mcpclient

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"
)

const (
	// maxIdleResumes is how many resumptions in a row may bring no new event.
	maxIdleResumes = 5
	defaultRetry   = 250 * time.Millisecond
	eventStream    = "text/event-stream"
)

type object = map[string]any

// request is a JSON-RPC request, with the headers that only the stateless revision sends.
type request struct {
	method string
	params object
	header http.Header
}

// message is anything that a server sends.
type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Result json.RawMessage `json:"result"`
	Error  *rpcError       `json:"error"`
}

// exchange is one request on its way.
type exchange struct {
	*Session
	request
	terms terms
	id    int64
	meter meter
}

// ask sends a request once, and decodes its result into result. It returns the session id of the answer.
func (s *Session) ask(ctx context.Context, t terms, r request, result any) (string, *Error) {
	x := &exchange{Session: s, request: r, terms: t, id: s.lastID.Add(1), meter: meter{ctx: ctx, places: s.server.large}}
	defer x.meter.release()
	answer, failure := x.postRenewing(ctx)
	if failure != nil {
		if failure.Outcome == InputRequired || failure.Outcome == Unknown && ctx.Err() != nil {
			x.cancel(ctx, failure.Cause)
		}
		return "", failure
	}
	if answer.Error != nil {
		return "", s.server.rpcFailure(r.method, answer.Error)
	}
	var kind struct{ ResultType string }
	if t.stateless() && json.Unmarshal(answer.Result, &kind) == nil && kind.ResultType == "input_required" {
		return "", &Error{Outcome: InputRequired, Cause: askedForInput}
	}
	if string(answer.Result) == "null" || json.Unmarshal(answer.Result, result) != nil {
		return "", NotMCP()
	}
	return x.terms.session, nil
}

func (x *exchange) post(ctx context.Context) (*message, *Error) {
	header, params, meta := x.terms.header(), object{}, object{}
	maps.Copy(params, x.params)
	trace := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, trace)
	for key, value := range trace {
		meta[key] = value
	}
	if x.terms.stateless() {
		maps.Copy(meta, statelessMeta)
		maps.Copy(header, x.header)
		header.Set("Mcp-Method", x.method)
	}
	if len(meta) > 0 {
		params["_meta"] = meta
	}
	body, err := json.Marshal(object{"jsonrpc": "2.0", "id": x.id, "method": x.method, "params": params})
	if err != nil {
		return nil, &Error{Outcome: Refused, Cause: "the arguments are not JSON"}
	}
	response, failure := x.server.send(ctx, http.MethodPost, header, string(body))
	if failure != nil {
		return nil, failure
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, x.server.statusFailure(x.method, response)
	}
	if x.method == methodInitialize {
		x.terms.session = response.Header.Get(sessionHeader)
	}
	x.meter.body = response.Body
	if isStream(response) {
		return x.follow(ctx)
	}
	data, err := io.ReadAll(&x.meter)
	if err != nil {
		return nil, noAnswer(ctx, err)
	}
	if answer, failure := x.take(ctx, data); answer != nil || failure != nil {
		return answer, failure
	}
	return nil, NotMCP()
}

func isStream(response *http.Response) bool {
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")) // A bad parameter leaves the type.
	return mediaType == eventStream
}

// statusFailure describes an answer whose status is 300 or above.
func (s *Server) statusFailure(method string, response *http.Response) *Error {
	failure := &Error{Outcome: Refused, Status: response.StatusCode}
	failure.Cause = strings.TrimSpace(fmt.Sprintf("the server answered %d %s", failure.Status, http.StatusText(failure.Status)))
	if failure.Status >= http.StatusInternalServerError {
		failure.Outcome = Unknown
	}
	var body message
	if json.NewDecoder(io.LimitReader(response.Body, smallAnswer)).Decode(&body) == nil && body.Error != nil {
		inner := s.rpcFailure(method, body.Error)
		failure.Code, failure.Said = inner.Code, inner.Said
		if inner.Outcome == InputRequired && failure.Outcome == Refused {
			failure.Outcome, failure.Cause = inner.Outcome, inner.Cause
		}
	}
	return failure
}

// follow reads a stream until the answer, and takes it up again if it ends first. The tool may be
// running by now, so whatever stops that is Unknown.
func (x *exchange) follow(ctx context.Context) (*message, *Error) {
	at := position{retry: defaultRetry}
	answer, failure, err := x.readStream(ctx, &at)
	for idle := 0; err != nil; {
		if at.lastID == "" || x.terms.stateless() || idle == maxIdleResumes || ctx.Err() != nil || errors.Is(err, errTooLarge) {
			return nil, noAnswer(ctx, err)
		}
		select {
		case <-time.After(at.retry):
		case <-ctx.Done():
		}
		from := at.lastID
		answer, failure, err = x.resume(ctx, &at)
		if idle++; at.lastID != from {
			idle = 0
		}
	}
	return answer, failure
}

// resume and readStream return an error if the stream ended, and another try may help.
func (x *exchange) resume(ctx context.Context, at *position) (*message, *Error, error) {
	header := x.terms.header()
	header.Set("Accept", eventStream)
	header.Set("Last-Event-ID", at.lastID)
	response, failure := x.server.send(ctx, http.MethodGet, header, "")
	if failure != nil {
		return nil, nil, io.ErrUnexpectedEOF
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode >= http.StatusInternalServerError || x.server.stale(response.StatusCode):
		return nil, nil, io.ErrUnexpectedEOF
	case response.StatusCode != http.StatusOK || !isStream(response):
		cause := fmt.Sprintf("the stream ended before an answer came, and the server did not resume it (status %d)", response.StatusCode)
		return nil, &Error{Outcome: Unknown, Cause: cause}, nil
	}
	x.meter.body = response.Body
	return x.readStream(ctx, at)
}

func (x *exchange) readStream(ctx context.Context, at *position) (*message, *Error, error) {
	lines := bufio.NewReader(&newlines{Reader: &x.meter})
	for {
		data, err := at.nextEvent(lines)
		if err != nil {
			return nil, nil, err
		}
		if answer, failure := x.take(ctx, data); answer != nil || failure != nil {
			return answer, failure, nil
		}
	}
}

// take handles one JSON-RPC message, or a batch of them. It returns nothing if the exchange goes on.
func (x *exchange) take(ctx context.Context, data []byte) (*message, *Error) {
	for _, m := range messagesIn(data) {
		anonymous := m.ID == nil || string(m.ID) == "null"
		switch {
		case m.Method == "":
			// An error has no id if the server could not read the request.
			if string(m.ID) == strconv.FormatInt(x.id, 10) || anonymous && m.Error != nil {
				return &m, nil
			}
		case anonymous: // A notification.
		case m.Method == "elicitation/create":
			return nil, &Error{Outcome: InputRequired, Cause: askedForInput}
		case m.Method == methodPing:
			_ = x.tell(ctx, x.terms, object{"id": m.ID, "result": object{}})
		default:
			_ = x.tell(ctx, x.terms, object{"id": m.ID, "error": rpcError{codeNoMethod, "jr2 does not offer this method"}})
		}
	}
	return nil, nil
}

// messagesIn returns none for data that is not JSON-RPC.
func messagesIn(data []byte) []message {
	batch := make([]message, 1)
	if json.Unmarshal(data, &batch[0]) != nil && json.Unmarshal(data, &batch) != nil {
		return nil
	}
	return batch
}

// cancel tells the server to stop. Hanging up says so only in the stateless revision.
func (x *exchange) cancel(ctx context.Context, reason string) {
	if x.terms.stateless() || x.method == methodInitialize {
		return
	}
	x.farewells.Go(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
		defer cancel()
		_ = x.tell(ctx, x.terms, object{"method": "notifications/cancelled", "params": object{"requestId": x.id, "reason": reason}})
	})
}

// tell sends a message that has no answer.
func (s *Session) tell(ctx context.Context, t terms, m object) *Error {
	m["jsonrpc"] = "2.0"
	body, _ := json.Marshal(m) // It holds only text, numbers and an id that was read as JSON.
	response, failure := s.server.send(ctx, http.MethodPost, t.header(), string(body))
	if failure != nil {
		return failure
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return s.server.statusFailure("", response)
	}
	return nil
}
