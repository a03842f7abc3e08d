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
	// Handshake, if set, is the answer to a request that goes to no Gate.
	Handshake *Answer
	// Envelope, if set, answers the delivery in place of its outcome.
	Envelope *Envelope

	// Key is empty for an event that the kind has no name for.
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
	f := k.file()
	vars := f.variables(r)
	if err := vars.decode(f); err != nil {
		return event, err
	}
	if event.Handshake, err = vars.handshake(f); err != nil {
		return event, cannotRead("the handshake", err)
	}
	if event.Handshake == nil {
		if event.Envelope, err = vars.chooseEnvelope(f); err != nil {
			return event, cannotRead("which answer it takes", err)
		}
	}
	f.dropCredentials(vars.payload)
	event.ID, err = vars.label("the delivery id", f.id)
	if event.Handshake != nil {
		return event, nil // It needs no id.
	} else if err != nil {
		return event, err
	}
	if event.Key, err = vars.label("the event key", f.key); err != nil {
		return event, err
	}
	event.Payload, event.Issues = k.parse(event.Key, vars.payload)
	// Where the actor's field has the wrong type, the issues say so better.
	if event.OnBehalfOf, err = vars.label("onBehalfOf", f.onBehalfOf); err != nil && event.Issues == nil {
		return event, err
	}
	return event, nil
}

// Parse gives a decoded payload as [Kind.Read] would, and may change it.
func (k *Kind) Parse(key string, payload any) (_ any, issues []string) {
	k.file().dropCredentials(payload)
	return k.parse(key, payload)
}

func (k *Kind) parse(key string, payload any) (_ any, issues []string) {
	s, _ := k.Payload(key) // An unknown key has a nil schema, which takes anything.
	parsed, err := s.ParseLoosely(fillLists(s.Type(), payload))
	if invalid, ok := errors.AsType[*schema.Error](err); ok {
		return nil, invalid.Issues
	} else if err != nil {
		return nil, []string{err.Error()}
	}
	return parsed, nil
}

// decode sets the payload.
func (v *variables) decode(f *file) error {
	rule, ok, err := choose(v, f.decodings)
	switch {
	case err != nil:
		return cannotRead("the body", err)
	case !ok:
		return errors.New("the body is in no form that this kind reads")
	}
	decoded, err := rule.apply(v)
	if err != nil {
		return err
	}
	if v.payload, ok = decoded.(map[string]any); !ok {
		return errors.New("the payload is not a JSON object")
	}
	return nil
}

func (d decoding) apply(v *variables) (any, error) {
	if d.object != nil {
		object, err := d.object.Eval(v)
		if err != nil {
			return nil, cannotRead("the body", err)
		}
		return object, nil
	}
	text, err := d.json.Bytes(v)
	if err != nil {
		return nil, cannotRead("the body", err)
	}
	return value.DecodeLoosely(bytes.TrimPrefix(text, []byte("\uFEFF")))
}

func (v *variables) handshake(f *file) (*Answer, error) {
	rule, ok, err := choose(v, f.handshakes)
	if !ok {
		return nil, err
	}
	answer, err := rule.fill(v)
	return &answer, err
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
