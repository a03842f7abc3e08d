package hookkind

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"jr2.local/machine/expr"
	"jr2.local/machine/schema"
	"jr2.local/machine/value"
)

// MaxLabel bounds an event key, a delivery id and onBehalfOf, in characters.
const MaxLabel = 256

// Event is what a verified request says.
type Event struct {
	// ID is the service's id for the delivery, or empty.
	ID string

	// Handshake marks a request that gets Answer, a JSON value, and goes to no Gate.
	Handshake bool
	Answer    any

	Key        string
	OnBehalfOf string
	// Payload lacks the fields that are credentials.
	Payload any
	// Issues says where the payload misses the schema of its key. With any, it goes to no Gate.
	Issues []string
}

// Read decodes a request whose signature has been verified. An error means that the request is
// unreadable, and is fit to show to the sender. A key that the kind does not know is no error.
func (k *Kind) Read(r Request) (event Event, err error) {
	f, vars := k.file(), r.variables()
	if err := vars.decode(f); err != nil {
		return event, err
	}
	if event.ID, err = vars.label("the delivery id", f.id); err != nil {
		return event, err
	}
	answer, err := vars.choose(f.handshakes)
	if err == nil && answer != nil {
		event.Handshake = true
		event.Answer, err = answer.Eval(vars)
	}
	if err != nil {
		return event, cannotRead("the handshake", err)
	}
	if event.Handshake {
		return event, nil
	}
	if event.Key, err = vars.label("the event key", f.key); err != nil {
		return event, err
	}
	if event.Key == "" {
		return event, errors.New("the event key is empty")
	}
	event.Payload, event.Issues = k.parse(event.Key, vars.payload)
	// Where the actor's field has the wrong type, the issues say so better.
	if event.OnBehalfOf, err = vars.label("onBehalfOf", f.onBehalfOf); err != nil && event.Issues == nil {
		return event, err
	}
	return event, nil
}

// decode sets the payload.
func (v *variables) decode(f *file) error {
	source, err := v.choose(f.decodings)
	if err != nil {
		return cannotRead("the body", err)
	}
	if source == nil {
		return errors.New("the body is in no form that this kind reads")
	}
	text, err := source.Bytes(v)
	if err != nil {
		return cannotRead("the body", err)
	}
	decoded, err := value.Decode(bytes.TrimPrefix(text, []byte("\uFEFF")))
	if err != nil {
		return err
	}
	var isObject bool
	if v.payload, isObject = decoded.(map[string]any); !isObject {
		return errors.New("the payload is not a JSON object")
	}
	for _, path := range f.credentials {
		drop(decoded, path)
	}
	return nil
}

// label evaluates a short text that logs and indexes hold. Null and an absent expression give "".
func (v *variables) label(what string, e *expr.Expr) (string, error) {
	if e == nil {
		return "", nil
	}
	found, err := e.Eval(v)
	if err != nil {
		return "", cannotRead(what, err)
	}
	switch found := found.(type) {
	case nil:
		return "", nil
	case int64:
		return strconv.FormatInt(found, 10), nil
	case string:
		if utf8.RuneCountInString(found) > MaxLabel {
			return "", fmt.Errorf("%s is longer than %d characters", what, MaxLabel)
		}
		if !utf8.ValidString(found) || strings.ContainsFunc(found, unicode.IsControl) {
			return "", fmt.Errorf("%s must be UTF-8 text without control characters", what)
		}
		return found, nil
	}
	return "", fmt.Errorf("%s is not text", what)
}

func (k *Kind) parse(key string, payload map[string]any) (_ any, issues []string) {
	s, _ := k.Payload(key) // An unknown key has a nil schema, which takes anything.
	parsed, err := s.Parse(fillLists(s.Type(), payload))
	if invalid, ok := errors.AsType[*schema.Error](err); ok {
		return nil, invalid.Issues
	} else if err != nil {
		return nil, []string{err.Error()}
	}
	return parsed, nil
}
