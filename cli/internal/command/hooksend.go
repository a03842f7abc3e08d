package command

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/client"
	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/instance"
	"jr2.local/kit/api"
	"jr2.local/machine/hookkind"
	"jr2.local/machine/source"
)

// hookSender plays the outside service of one Hook.
type hookSender struct {
	remote
	event, keyFile string
	exact          bool
}

func newHooksSend() *cobra.Command {
	var s hookSender
	cmd := &cobra.Command{
		Use:   "send <name> <file>",
		Short: "Sign a saved payload, and post it to a Hook as its service would",
		Args:  takes("the Hook's name", "the payload's file"),
	}
	cmd.Flags().StringVar(&s.event, "event", "", "the event's `name`, for a service that sends it in a header (default: from the file)")
	cmd.Flags().StringVar(&s.keyFile, "key", "", "a PEM `file` with the private half of the Hook's publicKey")
	cmd.Flags().BoolVar(&s.exact, "exact", false, "send the payload unchanged: its own id, its credentials, and so perhaps a repeat")
	return s.offlineVerb(cmd, func(ctx context.Context, args []string) error {
		plan, problems, err := compileHere(cmd)
		if err != nil {
			return err
		}
		if err := reportProblems(cmd.ErrOrStderr(), withoutWarnings(problems)); err != nil {
			return err
		}
		hook, ok := plan.Config.Hooks[args[0]]
		if !ok {
			return usagef("jr2.yaml declares no Hook %q; %s", args[0], source.Suggest(args[0], slices.Collect(maps.Keys(plan.Config.Hooks))))
		}
		kind := plan.Assembly.HookKinds[hook.Kind.Text]
		draft, err := s.draft(ctx, kind, args[1])
		if err != nil {
			return err
		}
		if s.keyFile != "" || len(hook.Secrets) == 0 {
			err = s.proveByKey(&draft, hook)
		} else {
			err = s.proveBySecret(&draft, kind, plan.Config, hook.Secrets[0].Text)
		}
		if err != nil {
			return err
		}
		return s.post(ctx, args[0], kind, draft)
	})
}

func (s *hookSender) draft(ctx context.Context, kind *hookkind.Kind, path string) (draft hookkind.Draft, err error) {
	file, err := os.Open(path)
	if err != nil {
		return draft, usagef("%w", err)
	}
	defer file.Close()
	// Any field can take an id of digits, even one that is a number.
	draft = hookkind.Draft{Event: s.event, ID: strconv.FormatInt(rand.Int64N(1<<53), 10), At: time.Now()}
	if draft.Body, err = readText(ctx, file, kind.MaxBody()); err != nil {
		return draft, usagef("%w", err)
	}
	if int64(len(draft.Body)) > kind.MaxBody() {
		return draft, usagef("%s is larger than %d bytes, the limit of the %s kind", path, kind.MaxBody(), kind.ID)
	}
	if kind.NeedsEvent() && draft.Event == "" {
		hint, _, _ := strings.Cut(filepath.Base(path), ".")
		if draft.Event, err = kind.GuessEvent(draft.Body, hint); err != nil {
			return draft, usagef("%s: %w; give --event, or start the file's name with the event and a dot", path, err)
		}
		s.progress.Note("Event %s", draft.Event)
	}
	if !s.exact {
		draft.Body = kind.Renew(draft.Body, draft.ID)
	}
	return draft, nil
}

func (s *hookSender) proveBySecret(draft *hookkind.Draft, kind *hookkind.Kind, config instance.Config, name string) error {
	folder, err := findFolder(s.cmd)
	if err != nil {
		return err
	}
	variables, problems := instance.Variables(folder)
	if problems.HasErrors() {
		return errors.New(problems.String())
	}
	value, err := config.Secrets[slices.Index(config.SecretNames(), name)].Resolve(variables)
	if err != nil {
		return err
	}
	if !compile.Signs(kind, value) {
		draft.Verifier, draft.Prove = hookkind.Token, func([]byte) []byte { return []byte(value.Reveal()) }
		return nil
	}
	scheme, _ := kind.Scheme(hookkind.Mac)
	key, err := api.MacKey(scheme.SecretForm, value.Reveal())
	if err != nil {
		return fmt.Errorf("the secret %s: %w", name, err)
	}
	draft.Verifier, draft.Prove = hookkind.Mac, func(signed []byte) []byte {
		mac := hmac.New(api.MacHashes[scheme.Algorithm], key)
		mac.Write(signed)
		return mac.Sum(nil)
	}
	return nil
}

func (s *hookSender) proveByKey(draft *hookkind.Draft, hook instance.Hook) error {
	const recipe = "make one with `openssl genpkey -algorithm ed25519 -out test.pem`"
	switch {
	case s.keyFile == "":
		return usagef("only the service has the private half of this Hook's publicKey. Give --key a key of your own: %s", recipe)
	case len(hook.PublicKeys) == 0:
		return usagef("this Hook has no publicKey, so it takes no --key")
	}
	text, err := os.ReadFile(s.keyFile)
	if err != nil {
		return usagef("--key: %w", err)
	}
	var parsed any
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ = x509.ParsePKCS8PrivateKey(block.Bytes) // What is no key fails below.
	}
	key, ok := parsed.(ed25519.PrivateKey)
	if !ok {
		return usagef("%s is not an Ed25519 private key in PEM: %s", s.keyFile, recipe)
	}
	if !slices.ContainsFunc(hook.PublicKeys, func(public ed25519.PublicKey) bool { return public.Equal(key.Public()) }) {
		return usagef("the Hook does not know this key: give it publicKey: \"%x\", and never on an Instance in real use", key.Public())
	}
	draft.Verifier, draft.Prove = hookkind.Ed25519, func(signed []byte) []byte { return ed25519.Sign(key, signed) }
	return nil
}

func (s *hookSender) post(ctx context.Context, name string, kind *hookkind.Kind, draft hookkind.Draft) error {
	request, err := kind.Compose(draft)
	if err != nil {
		return err
	}
	if err := s.connect(); err != nil {
		return err
	}
	if draft.Verifier == hookkind.Token && s.url == "" && s.cluster == nil && !s.atDev() {
		return usagef("the Hook's token travels with the delivery, and JR2_URL is not this folder's jr2 dev: name the Instance with --url")
	}
	answer, err := s.client.Deliver(ctx, name, request.Header, request.Body)
	if refused, ok := errors.AsType[*api.Error](err); ok && refused.Status == http.StatusUnauthorized {
		return fmt.Errorf("%s refused the signature: it runs with another secret or kind than this folder has", s.client.URL())
	} else if err != nil {
		return err
	}
	event, _ := kind.Read(request) // The door has read it.
	switch {
	case event.Handshake != nil:
		s.progress.Note("That is a handshake, which goes to no Gate.")
		s.out.JSON(json.RawMessage(cmp.Or(string(answer), "null")))
		return nil
	case event.Envelope != nil:
		s.progress.Note("The service gets: %s", cmp.Or(strings.TrimSpace(string(answer)), "an empty answer"))
		if answer, err = s.logged(ctx, name, event.ID); err != nil {
			return err
		}
	}
	var outcome api.Outcome
	if err := json.Unmarshal(answer, &outcome); err != nil {
		return fmt.Errorf("the answer is not an outcome: %w", err)
	}
	s.show(answer, func() { s.out.Outcome(outcome) })
	return nil
}

// logged finds in the Hook's log the outcome that an envelope left out.
func (s *hookSender) logged(ctx context.Context, name, id string) (json.RawMessage, error) {
	log, err := s.client.HookLog(ctx, name, client.Filter{})
	if err != nil {
		return nil, fmt.Errorf("the delivery was sent, but its outcome cannot be read: %w", err)
	}
	for _, line := range log.Value.Lines {
		if line.Outcome != nil && (id == "" || line.Delivery == id) {
			return json.Marshal(line.Outcome)
		}
	}
	return nil, fmt.Errorf("the delivery is not stored yet: look for it with `jr2 hooks %s`", name)
}
