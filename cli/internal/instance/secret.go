package instance

import (
	"fmt"
	"regexp"
	"strings"

	"jr2.local/kit/config"
	"jr2.local/kit/secret"
	"jr2.local/machine/source"
)

// minSecret is the shortest value, in bytes, that can be scrubbed from an answer without
// blotting out ordinary text.
const minSecret = 8

// A secret's name is also a file's name, and a key of a Kubernetes Secret.
var secretName = regexp.MustCompile(`^[A-Za-z_][\w.-]{0,127}$`)

// Secret is one entry of `secrets`. It has exactly one of Value, Env and KeyRef.
type Secret struct {
	Name  string
	Pos   source.Position
	Value secret.Value
	// Env names the variable that holds the value.
	Env    string
	KeyRef *KeyRef
	// Binding has only what the entry says. [Config.Binding] adds the defaults.
	Binding config.Binding
}

// KeyRef names a key of a Kubernetes Secret.
type KeyRef struct{ Name, Key string }

// Variable is the name under which [Secret.Resolve] looks for the key's value.
func (k KeyRef) Variable() string { return k.Name + "/" + k.Key }

// SecretNames lists the declared secrets, in the file's order.
func (c Config) SecretNames() []string {
	names := make([]string, len(c.Secrets))
	for i, s := range c.Secrets {
		names[i] = s.Name
	}
	return names
}

// Secret finds a declared secret.
func (c Config) Secret(name string) (Secret, bool) {
	for _, s := range c.Secrets {
		if s.Name == name {
			return s, true
		}
	}
	return Secret{}, false
}

// Resolve returns the value on this machine, or else says what to do.
func (s Secret) Resolve(variables map[string]string) (secret.Value, error) {
	text := s.Value.Reveal()
	switch {
	case s.KeyRef != nil:
		if text = variables[s.KeyRef.Variable()]; text == "" {
			return secret.Value{}, fmt.Errorf("the secret %s is a secretKeyRef, which only a cluster can resolve: give it valueFrom.env to run it here", s.Name)
		}
	case s.Env != "":
		if text = variables[s.Env]; text == "" {
			return secret.Value{}, fmt.Errorf("the secret %s has no value: set %s in .env or in the environment", s.Name, s.Env)
		}
	}
	if len(strings.TrimSpace(text)) < minSecret {
		return secret.Value{}, fmt.Errorf("the secret %s is too short to be scrubbed from answers: give it at least %d bytes", s.Name, minSecret)
	}
	return secret.New(text), nil
}

func (r *reader) readSecrets(node *source.Node) {
	// Names that differ only in case are one file on some systems.
	declared := map[string]Secret{}
	for _, item := range r.List(node) {
		s, ok := r.readSecret(item)
		if !ok {
			continue
		}
		if first, again := declared[strings.ToLower(s.Name)]; again {
			r.Add(s.Pos, fmt.Sprintf("the secret %s is declared already, on line %d", first.Name, first.Pos.Line), "remove or rename one")
			continue
		}
		declared[strings.ToLower(s.Name)] = s
		r.config.Secrets = append(r.config.Secrets, s)
	}
}

// readSecret reads one entry. ok says that it has a name, whatever else is wrong with it.
func (r *reader) readSecret(node *source.Node) (s Secret, ok bool) {
	if node.Kind != source.Mapping {
		r.Add(node.Pos, "a secret is a mapping", "write {name: NAME, valueFrom: {env: NAME}}")
		return s, false
	}
	fields := r.Fields(node, "name", "value", "valueFrom", "hosts", "headers", "paths")
	r.Require(node, fields, "name")
	s.Binding = r.readBinding(fields)
	if s.Name, ok = r.Text(fields["name"]); ok {
		if s.Pos = fields["name"].Pos; !secretName.MatchString(s.Name) {
			r.Add(s.Pos, fmt.Sprintf("%.80q cannot be a secret's name", s.Name), "start with a letter or _, and use at most 128 letters, digits, _, . and -")
		}
	}
	switch value, from := fields["value"], fields["valueFrom"]; {
	case (value == nil) == (from == nil):
		r.Add(node.Pos, "a secret needs exactly one of value and valueFrom", "write valueFrom: {env: NAME}")
	case value != nil:
		r.readLiteral(&s, value)
	default:
		r.readValueFrom(&s, from)
	}
	return s, ok
}

func (r *reader) readLiteral(s *Secret, node *source.Node) {
	text, ok := node.Text()
	if !ok {
		r.Add(node.Pos, "a secret's value is a string", "put it in quotes") // Text would print the value.
		return
	}
	s.Value = secret.New(text)
	if _, err := s.Resolve(nil); err != nil {
		r.Add(node.Pos, err.Error(), "")
	}
}

func (r *reader) readValueFrom(s *Secret, node *source.Node) {
	if node.Kind != source.Mapping || len(node.Entries) != 1 {
		r.Add(node.Pos, "valueFrom needs exactly one of env and secretKeyRef", "write valueFrom: {env: NAME}")
		return
	}
	fields := r.Fields(node, "env", "secretKeyRef")
	s.Env = r.readWord(fields["env"])
	if ref := fields["secretKeyRef"]; ref != nil {
		parts := r.Fields(ref, "name", "key")
		r.Require(ref, parts, "name", "key")
		s.KeyRef = &KeyRef{Name: r.readWord(parts["name"]), Key: r.readWord(parts["key"])}
	}
}

var wordForm = regexp.MustCompile(`^[\w.-]+$`)

// readWord reads the name of a variable, or of a Kubernetes Secret or its key.
func (r *reader) readWord(node *source.Node) string {
	text, ok := r.Text(node)
	if ok && !wordForm.MatchString(text) {
		r.Add(node.Pos, "this is not a name", "write the name alone, with no $, braces or spaces")
	}
	return text
}

// readSecretName reads a reference to a declared secret.
func (r *reader) readSecretName(node *source.Node) string {
	if node.FromVars() {
		name, _ := r.SecretName(node)
		return name
	}
	if node != nil && len(r.config.Secrets) == 0 {
		r.Add(node.Pos, "no secret is declared", "add one to `secrets`, and give its name here")
		return ""
	}
	if text, ok := node.Text(); ok && r.PastedSecret(node.Pos, text, r.config.SecretNames()) {
		return ""
	}
	name, _ := r.OneOf(node, "secret", r.config.SecretNames()...)
	return name
}
