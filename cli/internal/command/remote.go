package command

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jr2.local/cli/internal/client"
	"jr2.local/cli/internal/converge/kube"
	"jr2.local/cli/internal/login"
	"jr2.local/cli/internal/render"
	"jr2.local/kit/api"
)

// remote is what the verbs that talk to an Instance share: its flags, the client and two streams.
type remote struct {
	cmd      *cobra.Command
	url      string
	place    placeFlags
	wantJSON bool

	here   surroundings
	client *client.Client
	// cluster is set when the client goes through a port-forward.
	cluster *kube.Cluster
	// signedIn is set when the client's token comes from `jr2 login`.
	signedIn bool
	// out takes results, and progress everything else.
	out, progress *render.Printer
}

// verb makes cmd a verb that connects to the Instance and then calls run.
func (r *remote) verb(cmd *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	return r.offlineVerb(cmd, func(ctx context.Context, args []string) error {
		if err := r.connect(); err != nil {
			return err
		}
		return run(ctx, args)
	})
}

// offlineVerb is verb for a run that connects by itself, after it has checked the command line.
func (r *remote) offlineVerb(cmd *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	r.cmd = cmd
	cmd.Flags().StringVar(&r.url, "url", "", "the Instance's `address` (default: JR2_URL, else this folder's jr2 dev or cluster)")
	r.place.bind(cmd)
	cmd.Flags().BoolVar(&r.wantJSON, "json", false, "print JSON, as when piped")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := refuseEmpty(cmd, args); err != nil {
			return err
		}
		r.out, r.progress = render.New(cmd.OutOrStdout()), render.New(cmd.ErrOrStderr())
		if err := run(cmd.Context(), args); err != nil {
			return r.explain(err)
		}
		return r.out.Err()
	}
	completeFlags(cmd, r)
	return cmd
}

// refuseEmpty catches a shell variable that was never set. Taken as "not given", an empty --url
// would reach another Instance, and an empty --opening any opening.
func refuseEmpty(cmd *cobra.Command, args []string) (err error) {
	if slices.Contains(args, "") {
		return usagef("an argument is empty")
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Value.Type() == "string" && flag.Value.String() == "" && flag.Name != "cursor" { // A paging loop starts with none.
			err = usagef("--%s is empty", flag.Name)
		}
	})
	return err
}

// takes requires exactly the arguments that it names.
func takes(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s is missing", names[len(args)])
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

func (r *remote) printsJSON() bool { return r.wantJSON || !r.out.Terminal() }

// show prints a result: its JSON for a program, or what forPeople writes.
func (r *remote) show(raw json.RawMessage, forPeople func()) {
	if r.printsJSON() {
		r.out.JSON(raw)
	} else {
		forPeople()
	}
}

// showPage is show for a list of n items, which may be empty or go on at the cursor next.
func (r *remote) showPage(raw json.RawMessage, n int, next, empty string, table func()) {
	r.show(raw, func() {
		if n == 0 {
			r.progress.Note("%s", empty)
		} else {
			table()
		}
		if next != "" {
			r.progress.Note("There are more: add --cursor %s", render.ShellWord(next))
		}
	})
}

// resolve turns a run's id, or its first characters, into the id.
func (r *remote) resolve(ctx context.Context, prefix string) (string, error) {
	if len(prefix) < api.MinPrefix {
		return "", usagef("give at least %d characters of the run's id", api.MinPrefix)
	}
	return r.client.Resolve(ctx, prefix)
}

// command returns the words that run another verb on the same Instance.
func (r *remote) command(words ...string) []string {
	if r.url != "" {
		words = append(words, "--url", r.url)
	}
	return sameInstance(r.cmd, words...)
}

// sameInstance returns the words of another verb, with the flags by which cmd chose its Instance.
func sameInstance(cmd *cobra.Command, words ...string) []string {
	for _, name := range []string{envFlag, "context", "namespace"} {
		if flag := cmd.Flag(name); flag.Changed {
			words = append(words, "--"+name, flag.Value.String())
		}
	}
	return append([]string{"jr2"}, words...)
}

// hint is command as it stands in a sentence.
func (r *remote) hint(verb string) string { return "`" + strings.Join(r.command(verb), " ") + "`" }

// explain adds to a refusal what the user can do about it.
func (r *remote) explain(err error) error {
	refused, ok := errors.AsType[*api.Error](err)
	switch {
	case errors.Is(err, login.ErrEnded):
		return fmt.Errorf("%w\nSign in again with %s", err, r.hint("login"))
	case !ok:
		return err
	case refused.Status == http.StatusUnauthorized && r.signedIn:
		return fmt.Errorf("%w: %s does not accept your sign-in; try %s", err, r.client.URL(), r.hint("login"))
	case refused.Status == http.StatusUnauthorized && r.client.Token == nil:
		return fmt.Errorf("%w: %s needs a token; set JR2_TOKEN, or run %s", err, r.client.URL(), r.hint("login"))
	case refused.Status == http.StatusUnauthorized:
		return fmt.Errorf("%w: %s does not accept this token; check JR2_TOKEN", err, r.client.URL())
	case len(refused.AcceptsNow) > 0:
		return fmt.Errorf("%w\nThe Gate now accepts: %s", err, strings.Join(refused.AcceptsNow, ", "))
	case len(refused.Agents) > 0:
		return fmt.Errorf("%w\nIts Agents are: %s", err, strings.Join(refused.Agents, ", "))
	case len(refused.Report) > 0:
		return fmt.Errorf("%w\n  %s", err, strings.Join(refused.Report, "\n  "))
	}
	return err
}

// onceKey is the --idempotency-key flag: it makes a request take effect once, however often it is sent.
type onceKey string

var keySyntax = regexp.MustCompile(fmt.Sprintf(`^[!-~]{1,%d}$`, api.MaxHeaderText))

func (k *onceKey) bind(cmd *cobra.Command) {
	cmd.Flags().Var(k, "idempotency-key", "act once for this key, however often the command is repeated (default: random)")
}

func (k *onceKey) String() string { return string(*k) }
func (k *onceKey) Type() string   { return "key" }

func (k *onceKey) Set(key string) error {
	if !keySyntax.MatchString(key) {
		return fmt.Errorf("a key is 1 to %d ASCII characters, with no space", api.MaxHeaderText)
	}
	*k = onceKey(key)
	return nil
}

// get returns the key, which it draws at random if the user gave none.
func (k *onceKey) get() string {
	if *k == "" {
		*k = onceKey(rand.Text())
	}
	return string(*k)
}

// doubt tells the user how to repeat safely a request that failed and yet may have taken effect.
func (k *onceKey) doubt(err error) error {
	if !client.InDoubt(err) {
		return err
	}
	return fmt.Errorf("%w\nIt may have taken effect. To repeat it safely, add --idempotency-key %s", err, render.ShellWord(k.get()))
}
