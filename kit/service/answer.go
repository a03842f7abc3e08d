package service

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"

	"jr2.local/kit/api"
)

// statusClientGone is what metrics and spans call a request whose client hung up.
const statusClientGone = 499

// WriteJSON answers with v.
func WriteJSON(w http.ResponseWriter, status int, v any) error {
	body, err := json.Marshal(v)
	if err != nil {
		return err
	}
	WriteHeader(w, status, "application/json")
	_, _ = w.Write(append(body, '\n')) // Nothing can be said to a client that has gone.
	return nil
}

// WriteHeader begins an answer that no browser reads as another type, and nothing caches.
func WriteHeader(w http.ResponseWriter, status int, contentType string) {
	h := w.Header()
	h.Set("Content-Type", contentType)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
}

func writeError(w http.ResponseWriter, refusal *api.Error) {
	switch refusal.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable, http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	}
	_ = WriteJSON(w, refusal.Status, refusal) // An api.Error always encodes.
}

// asRefusal returns nil for an error whose words are not for the client.
func asRefusal(err error) *api.Error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return api.Errorf(http.StatusRequestEntityTooLarge, "the body is larger than %d bytes", tooLarge.Limit)
	}
	refusal, _ := errors.AsType[*api.Error](err)
	return refusal
}

// explain is the one place where an error becomes an answer. It logs what the client is not told.
func explain(ctx context.Context, err error) *api.Error {
	if ctx.Err() != nil {
		return api.Errorf(statusClientGone, "the request was cancelled")
	}
	refusal := asRefusal(err)
	if refusal == nil {
		slog.ErrorContext(ctx, "the request failed", "error", err)
		return api.Errorf(http.StatusInternalServerError, "internal error")
	}
	if refusal.Cause != nil {
		slog.WarnContext(ctx, refusal.Message, "error", refusal.Cause)
	}
	return refusal
}
