package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"jr2.local/cli/internal/client"
	"jr2.local/cli/internal/render"
	"jr2.local/kit/api"
)

type logsVerb struct {
	remote
	following  bool
	run, agent string

	// seen holds the conversations that have been printed, or are being followed.
	seen   map[string]bool
	others []string
	// mu keeps the entries of conversations that go on side by side apart.
	mu sync.Mutex
}

func newLogs() *cobra.Command {
	v := &logsVerb{seen: map[string]bool{}}
	cmd := &cobra.Command{
		Use:   "logs <run> [agent]",
		Short: "Print the conversations of a run's Agents",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) <= 1 {
				return takes("the run's id")(cmd, args)
			}
			return takes("the run's id", "the Agent")(cmd, args)
		},
		ValidArgsFunction: firstArgument(v.completer(runIDs("all"))),
	}
	cmd.Flags().BoolVarP(&v.following, "follow", "f", false, "go on printing until the run ends")
	v.verb(cmd, v.logs)
	cmd.Flags().Lookup("json").Usage = "print one JSON value for each entry"
	return cmd
}

func (v *logsVerb) logs(ctx context.Context, args []string) (err error) {
	if v.run, err = v.resolve(ctx, args[0]); err != nil {
		return err
	}
	if len(args) > 1 {
		v.agent = args[1]
	}
	if v.following {
		err = v.followAll(ctx)
	} else {
		err = v.printNew(ctx, nil)
	}
	switch {
	case err != nil || len(v.seen) > 0:
		return err
	case len(v.others) > 0:
		slices.Sort(v.others)
		return fmt.Errorf("the run has no conversation of %q, only of %s", v.agent, strings.Join(slices.Compact(v.others), ", "))
	}
	v.progress.Note("The run has no conversation.")
	return nil
}

// followAll looks for new conversations at each step of the run, since only a step begins one.
func (v *logsVerb) followAll(ctx context.Context) error {
	v.client.Patience = followPatience
	followers, following := errgroup.WithContext(ctx)
	followers.Go(func() error {
		_, err := v.client.Follow(following, v.run, func(frame api.Frame) error {
			if frame.Event != client.FrameStatus {
				return nil
			}
			return v.printNew(following, followers)
		})
		return err
	})
	if err := followers.Wait(); err == nil || ctx.Err() == nil {
		return err
	}
	return errors.New("detached, and the run goes on")
}

// printNew prints what the conversations not yet seen have so far, and leaves the rest to followers.
func (v *logsVerb) printNew(ctx context.Context, followers *errgroup.Group) error {
	all, err := v.client.Conversations(ctx, v.run)
	if err != nil {
		return err
	}
	v.others = nil
	for _, c := range all {
		if v.agent != "" && v.agent != c.Agent && v.agent != c.Slot {
			v.others = append(v.others, c.Slot)
			continue
		}
		if v.seen[c.InstanceID] {
			continue
		}
		if v.seen[c.InstanceID] = true; c.Swept {
			v.progress.Note("The conversation %s was deleted for space.", c.InstanceID)
		}
		seq, err := v.printSoFar(ctx, c)
		if err != nil {
			return err
		}
		if followers != nil {
			followers.Go(func() error {
				return v.client.FollowLines(ctx, v.run, c.InstanceID, seq, func(line api.Line) error { return v.print(c, line) })
			})
		}
	}
	return nil
}

func (v *logsVerb) printSoFar(ctx context.Context, c api.Conversation) (seq int64, _ error) {
	for line, err := range v.client.Lines(ctx, v.run, c.InstanceID, 0) {
		if err == nil {
			seq, err = line.Seq, v.print(c, line)
		}
		if err != nil {
			return seq, err
		}
	}
	return seq, nil
}

func (v *logsVerb) print(c api.Conversation, line api.Line) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.wantJSON {
		raw, _ := render.Marshal(line) // It was decoded from JSON.
		v.out.JSON(raw)
	} else {
		v.out.Entry(c.InstanceID, line)
	}
	return v.out.Err()
}
