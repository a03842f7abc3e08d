package instance

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"strings"

	"jr2.local/kit/caller"
	"jr2.local/machine/source"
)

// maxCredentials lets a Hook have the old credential and the new while one is rotated.
const maxCredentials = 2

// Hook is one entry of `hooks`. Only the Assembly can confirm its kind, and what that needs.
type Hook struct {
	Kind Name
	// Secrets are names of declared secrets.
	Secrets     []Name
	PublicKeys  []ed25519.PublicKey
	Answer      caller.Grant
	ActAsPerson bool

	// Fields holds the entry's keys as they were written.
	Fields source.Fields
}

func (r *reader) readHooks(node *source.Node) {
	r.config.Hooks = map[string]Hook{}
	for _, entry := range r.Entries(node) {
		r.checkLabel(entry.Pos, entry.Key, maxCallerName)
		if entry.Key == "send" || entry.Key == "replay" {
			r.Add(entry.Pos, "`jr2 hooks "+entry.Key+"` is a command, so it could not list this Hook's log", "give the Hook another name")
		}
		fields := r.Fields(entry.Value, "kind", "secret", "publicKey", "may", "actAs")
		r.Require(entry.Value, fields, "kind")
		hook := Hook{Answer: caller.Grant{All: true}, Fields: fields}
		if kind, ok := r.Text(fields["kind"]); ok {
			hook.Kind = Name{kind, fields["kind"].Pos}
		}
		for _, item := range r.credentials(fields["secret"]) {
			hook.Secrets = append(hook.Secrets, Name{r.readSecretName(item), item.Pos})
		}
		for _, item := range r.credentials(fields["publicKey"]) {
			hook.PublicKeys = append(hook.PublicKeys, r.readPublicKey(item))
		}
		if answer := r.Fields(fields["may"], "answer")["answer"]; answer != nil {
			hook.Answer = r.readGrant(answer, false)
		}
		actAs, _ := r.OneOf(fields["actAs"], "actAs", "hook", "person")
		hook.ActAsPerson = actAs == "person"
		r.config.Hooks[entry.Key] = hook
	}
}

func (r *reader) credentials(node *source.Node) []*source.Node {
	items := node.Each()
	if node != nil && (len(items) == 0 || len(items) > maxCredentials) {
		r.Add(node.Pos, "a Hook has one credential, or two while one is rotated", "")
	}
	return items
}

// readPublicKey reads an Ed25519 key as Discord shows it, or as Standard Webhooks writes it.
func (r *reader) readPublicKey(node *source.Node) ed25519.PublicKey {
	text, ok := r.Text(node)
	key, err := hex.DecodeString(text)
	if rest, found := strings.CutPrefix(text, "whpk_"); found {
		key, err = base64.StdEncoding.DecodeString(rest)
	}
	switch {
	case !ok:
	case err != nil || len(key) != ed25519.PublicKeySize:
		r.Add(node.Pos, "this is not an Ed25519 public key", "give 64 hex digits, or whpk_ and base64")
	case len(bytes.Trim(key[1:ed25519.PublicKeySize-1], "\x00")) == 0:
		r.Add(node.Pos, "this key is a placeholder, for which anyone can make a signature", "give the service's real public key")
	}
	return key
}
