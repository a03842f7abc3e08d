package command

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jr2.local/cli/internal/client"
	"jr2.local/cli/internal/render"
	"jr2.local/kit/api"
)

// completionWait is how long the Tab key may wait for the Instance.
const completionWait = 3 * time.Second

func newCompletion() *cobra.Command {
	return &cobra.Command{
		Use:   "completion <bash|zsh|fish>",
		Short: "Print a shell's completion script",
		Long:  "Print a script that completes verbs and flags, and the running Instance's Workflows, runs, Gates, events and Workspaces.",
		Example: `  source <(jr2 completion bash)
  source <(jr2 completion zsh)
  jr2 completion fish | source`,
		Args:      cobra.MatchAll(takes("the shell's name (bash, zsh or fish)"), cobra.OnlyValidArgs),
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(cmd.OutOrStdout(), true)
			case "zsh":
				return cmd.Root().GenZshCompletion(cmd.OutOrStdout())
			}
			return cmd.Root().GenFishCompletion(cmd.OutOrStdout(), true)
		},
	}
}

// asking is one press of the Tab key.
type asking struct {
	*client.Client
	cmd   *cobra.Command
	args  []string
	typed string
	found []cobra.Completion
}

// An offerer offers what the Instance has. Its errors are dropped: Tab has nowhere to show one.
type offerer func(context.Context, *asking)

// offer adds a word once, unless a shell could take it for more than a word.
func (a *asking) offer(word, description string) {
	offered := slices.ContainsFunc(a.found, func(c cobra.Completion) bool { return strings.HasPrefix(c, word+"\t") })
	if !offered && strings.HasPrefix(word, a.typed) && render.ShellWord(word) == word {
		description, _, _ = strings.Cut(description, "\n")
		a.found = append(a.found, cobra.CompletionWithDesc(word, render.Text(description)))
	}
}

func (r *remote) completer(ask offerer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		r.progress = render.New(io.Discard)
		// Tab must not wait for a cluster either.
		ctx, cancel := context.WithTimeout(cmd.Context(), completionWait)
		defer cancel()
		r.cmd.SetContext(ctx)
		if r.locate() != nil || r.chooseToken() != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		a := &asking{Client: r.client, cmd: cmd, args: args, typed: typed}
		ask(ctx, a)
		return a.found, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// completeFlags gives each flag of cmd its completion. A flag means the same in every verb.
func completeFlags(cmd *cobra.Command, r *remote) {
	statuses := []string{"live", "ended", "all", api.StatusQueued, api.StatusActive, api.StatusDone, api.StatusFailed, api.StatusError, api.StatusCancelled}
	byName := map[string]cobra.CompletionFunc{
		"workflow": r.completer(workflowNames),
		"gate":     r.completer(gateAddresses),
		"opening":  r.completer(openingIDs),
		"event":    r.completer(eventNames),
		"act":      cobra.FixedCompletions(api.Acts, cobra.ShellCompDirectiveNoFileComp),
		"format":   cobra.FixedCompletions(exportFormats, cobra.ShellCompDirectiveNoFileComp),
		"run":      r.completer(runIDs("all")),
		"outcome":  cobra.FixedCompletions([]string{"unknown"}, cobra.ShellCompDirectiveNoFileComp),
		"status":   cobra.FixedCompletions(statuses, cobra.ShellCompDirectiveNoFileComp),
	}
	cmd.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if complete := byName[flag.Name]; complete != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete) // The flag exists, and is met once.
		}
	})
}

func workflowNames(ctx context.Context, a *asking) {
	list, _ := a.Workflows(ctx)
	for _, workflow := range list.Value {
		a.offer(workflow.Name, workflow.Description)
	}
}

// runIDs offers the runs that wait for the Caller, the newest of that status, and any that the
// typed characters find. A Caller may have the scope for only one of the three.
func runIDs(status string) offerer {
	return func(ctx context.Context, a *asking) {
		inbox, _ := a.Gates(ctx, client.Filter{})
		for _, gate := range inbox.Value.Gates {
			a.offer(gate.RunID, gate.Workflow+", at Gate "+gate.Gate.Gate)
		}
		list, _ := a.Runs(ctx, client.Filter{Status: status})
		for _, run := range list.Value.Runs {
			a.offer(run.RunID, run.Workflow+", "+run.Status)
		}
		if len(a.typed) >= api.MinPrefix {
			matches, _ := a.Matches(ctx, a.typed)
			for _, run := range matches.RunIDs {
				a.offer(run, "")
			}
		}
	}
}

// openGates returns the Gates of the run on the command line: only that of --gate, with chosen.
func (a *asking) openGates(ctx context.Context, chosen bool) []api.Gate {
	if len(a.args) == 0 {
		return nil
	}
	run, err := a.Resolve(ctx, a.args[0])
	if err != nil {
		return nil
	}
	reply, _ := a.Run(ctx, run)
	address := a.cmd.Flag("gate").Value.String()
	return slices.DeleteFunc(reply.Value.Gates, func(g api.Gate) bool { return chosen && address != "" && g.Gate != address })
}

func gateAddresses(ctx context.Context, a *asking) {
	for _, gate := range a.openGates(ctx, false) {
		a.offer(gate.Gate, strings.Join(gate.AcceptsNow, ", "))
	}
}

func openingIDs(ctx context.Context, a *asking) {
	for _, gate := range a.openGates(ctx, true) {
		a.offer(gate.Opening, gate.Gate)
	}
}

func eventNames(ctx context.Context, a *asking) {
	for _, gate := range a.openGates(ctx, true) {
		for _, accept := range gate.Accepts {
			if slices.Contains(gate.AcceptsNow, accept.Name) {
				a.offer(accept.Name, accept.Description)
			}
		}
	}
	if !a.cmd.Flag("gate").Changed {
		a.offer(api.EventCancel, "Cancel the run")
	}
}
