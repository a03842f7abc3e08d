package step

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/service"
	"jr2.local/machine/value"
)

// Key names an event. Its ID is unique in a run's history.
type Key struct {
	ID uuid.UUID
	// Digest is set where a client chose the name: a repeat must then be the same request.
	Digest []byte
}

// NewKey names an event that nobody can send again.
func NewKey() Key { return Key{ID: uuid.New()} }

// KeyOf names an event by its parts, the same each time.
func KeyOf(parts ...string) Key {
	return Key{ID: uuid.NewHash(sha256.New(), uuid.Nil, []byte(strings.Join(parts, "\x00")), 4)}
}

// Repeated marks a key whose event its sender may send again.
func (k Key) Repeated() Key { return Key{k.ID, []byte{}} }

// Repeatable reports whether a client may have sent the event before.
func (k Key) Repeatable() bool { return k.Digest != nil }

// ReadRequest returns a request's JSON body, in which nothing at all means {}, and its Key.
func ReadRequest(r *service.Request) (body any, key Key, err error) {
	data, err := r.ReadBody()
	if err != nil {
		return nil, key, err
	}
	body, data = map[string]any{}, bytes.TrimPrefix(data, []byte("\uFEFF"))
	if len(bytes.TrimSpace(data)) > 0 {
		if body, err = value.DecodeExact(data); err != nil {
			return nil, key, api.Errorf(http.StatusBadRequest, "the body is not usable JSON: %v", err)
		}
	}

	name := r.Header.Get(api.HeaderIdempotencyKey)
	if name == "" {
		return body, NewKey(), nil
	}
	if len(name) > api.MaxHeaderText {
		return nil, key, api.Errorf(http.StatusBadRequest, "%s is longer than %d characters", api.HeaderIdempotencyKey, api.MaxHeaderText)
	}
	// The digest is of the value, so a client may encode its repeat with other spacing or key order.
	digest := sha256.Sum256([]byte(r.URL.Query().Get("opening") + "\x00" + value.JSON(body)))
	return body, Key{KeyOf(r.Caller.ID(), r.URL.Path, name).ID, digest[:]}, nil
}

// ReadStrictly decodes a request's body. It refuses a key that it does not know, which may be a misspelt dryRun.
func ReadStrictly[Body any](r *service.Request) (body Body, key Key, err error) {
	fields, key, err := ReadRequest(r)
	if err != nil {
		return body, key, err
	}
	decoder := json.NewDecoder(bytes.NewReader(JSON(fields)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, key, api.Errorf(http.StatusBadRequest, "the body is not usable: %.200s", err)
	}
	return body, key, nil
}

// RunID returns the run that a request's path names. What is no id is a run that does not exist.
func RunID(r *service.Request) (uuid.UUID, error) { return ParseRunID(r.Var("run")) }

// RunOf returns the run of an opening, an Effect or a Turn, whose id starts with the run's.
func RunOf(invocation string) (uuid.UUID, error) {
	run, _, _ := strings.Cut(invocation, ".")
	return ParseRunID(run)
}

// ParseRunID reads a whole run id.
func ParseRunID(text string) (uuid.UUID, error) {
	id, err := uuid.Parse(text)
	if err != nil || id.String() != text {
		return id, NoSuchRun(text)
	}
	return id, nil
}

// NoSuchRun is the 404 for a run.
func NoSuchRun(id string) error { return api.Errorf(http.StatusNotFound, "there is no run %q", id) }

// Sender returns a Caller as a Machine reads it in event.sender and run.startedBy.
func Sender(who caller.Record) map[string]any {
	groups := make([]any, len(who.Groups))
	for i, group := range who.Groups {
		groups[i] = group
	}
	fields := map[string]any{"via": who.Via, "name": who.Name, "groups": groups}
	for name, text := range map[string]string{"issuer": who.Issuer, "shown": who.Shown, "onBehalfOf": who.OnBehalfOf, "person": who.Person} {
		if text != "" {
			fields[name] = text
		}
	}
	checked := []any{"via", "name"}
	if who.Via == caller.ViaHook && who.OnBehalfOf != "" {
		checked = append(checked, "onBehalfOf")
	}
	if who.Person != "" {
		checked = append(checked, "person", "groups")
	}
	fields["checked"] = checked
	return fields
}
