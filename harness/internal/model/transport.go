package model

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	// maxAnswer bounds the text, thinking and arguments of one answer.
	maxAnswer = 2 << 20
	// maxEvent bounds one event of a stream, or an answer that is not streamed.
	maxEvent     = 2 * maxAnswer
	maxErrorBody = 64 << 10
)

var errTooLong = fmt.Errorf("the answer is longer than %d MiB", maxAnswer>>20)

// refusal is an answer with a status other than 2xx.
type refusal struct {
	status     int
	message    string
	retryAfter time.Duration
}

func (r *refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", r.status, r.message), ": ")
}

// passing reports whether the same request may do better later.
func (r *refusal) passing() bool {
	return r.status >= http.StatusInternalServerError || r.status == http.StatusTooManyRequests ||
		r.status == http.StatusRequestTimeout || r.status == http.StatusConflict
}

// client is the SDKs' HTTP client. It reads refusals itself, since the SDKs read them with no bound.
type client struct{ transport http.RoundTripper }

func (c client) Do(request *http.Request) (*http.Response, error) {
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		response.Body = watchedBody{response.Body, request.Context().Value(watchKey{}).(*watch)}
		return response, nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // The status is enough.
	refused := &refusal{response.StatusCode, complaint(body), retryAfter(response.Header)}
	if response.StatusCode < http.StatusBadRequest {
		refused.message = "a redirect is not followed: correct the provider's baseUrl"
	}
	return nil, refused
}

// complaint returns the message of an error in the providers' shape, and any other body whole.
func complaint(body []byte) string {
	var shaped struct{ Error struct{ Message string } }
	_ = json.Unmarshal(body, &shaped)
	return cmp.Or(shaped.Error.Message, string(body))
}

func retryAfter(h http.Header) time.Duration {
	seconds, err := strconv.ParseFloat(h.Get("Retry-After"), 64)
	if millis, millisErr := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64); millisErr == nil {
		seconds = millis / 1000
	} else if at, dateErr := http.ParseTime(h.Get("Retry-After")); err != nil && dateErr == nil {
		seconds = time.Until(at).Seconds()
	}
	return time.Duration(min(max(seconds, 0), time.Hour.Seconds()) * float64(time.Second))
}

// watch ends a request that goes silent or brings too much.
type watch struct {
	silence time.Duration
	timer   *time.Timer
	// kept is the size of the answer so far, and unread the bytes since its last event.
	kept, unread int
}

type watchKey struct{}

// watched runs one request under a watch.
func watched[T any](ctx context.Context, silence time.Duration, request func(context.Context, *watch) (T, error)) (T, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w := &watch{silence: silence, timer: time.AfterFunc(silence, func() { cancel(fmt.Errorf("it sent nothing for %s", silence)) })}
	defer w.timer.Stop()
	result, err := request(context.WithValue(ctx, watchKey{}, w), w)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return result, err
}

// took counts one event and the bytes kept of it. An empty event counts too, so that none can come for ever.
func (w *watch) took(bytes int) error {
	w.unread = 0
	if w.kept += max(bytes, BytesPerToken); w.kept > maxAnswer {
		return errTooLong
	}
	return nil
}

type watchedBody struct {
	io.ReadCloser
	*watch
}

func (b watchedBody) Read(p []byte) (int, error) {
	if b.unread > maxEvent {
		return 0, errTooLong
	}
	n, err := b.ReadCloser.Read(p)
	b.timer.Reset(b.silence)
	b.unread += n
	return n, err
}

// draft is a Part whose text is still arriving.
type draft struct {
	Part
	text strings.Builder
}

// partOverhead is what a Part counts for beside its text.
const partOverhead = 256

func finish(drafts []*draft) (parts []Part) {
	for _, d := range drafts {
		d.Text = cmp.Or(d.text.String(), d.Text)
		if d.Kind == Call || strings.TrimSpace(d.Text+d.Signature) != "" {
			parts = append(parts, d.Part)
		}
	}
	return parts
}
