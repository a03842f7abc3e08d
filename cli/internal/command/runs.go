package command

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/client"
)

func newRuns() *cobra.Command {
	var (
		r      remote
		filter client.Filter
	)
	cmd := &cobra.Command{
		Use:     "runs",
		Short:   "List runs, newest first",
		Example: "  jr2 runs --status failed,error --since 7d\n  jr2 runs --label pr=123\n  jr2 runs --outcome unknown",
		Args:    takes(),
	}
	cmd.Flags().StringVar(&filter.Status, "status", "", "live, ended, all, or a comma-separated `list` of statuses (default: live, or all in a search)")
	cmd.Flags().StringVar(&filter.Since, "since", "", "only runs started since this `time`, such as 7d or 2026-01-31T00:00:00Z")
	bindLabels(cmd, &filter.Labels, "search for runs with the label `name=value`; repeat it to ask for several")
	cmd.Flags().StringVar(&filter.Outcome, "outcome", "", "`unknown` searches for runs with an Effect that may or may not have gone out")
	bindPage(cmd, &filter)
	return r.verb(cmd, func(ctx context.Context, _ []string) error {
		page, err := r.client.Runs(ctx, filter)
		if err != nil {
			return err
		}
		empty := "No run matches."
		if filter.Status == "" && filter.Outcome == "" && len(filter.Labels) == 0 {
			empty = "No live run. Add --status all for those that have ended."
		}
		r.showPage(page.Raw, len(page.Value.Runs), page.Value.Next, empty, func() { r.out.Runs(page.Value.Runs) })
		return nil
	})
}

// bindPage adds the flags that the paged lists share.
func bindPage(cmd *cobra.Command, filter *client.Filter) {
	cmd.Flags().StringVar(&filter.Workflow, "workflow", "", "only those of the Workflow with this `name`")
	bindLimit(cmd, filter)
	cmd.Flags().StringVar(&filter.Cursor, "cursor", "", "go on from the `next` of an earlier page")
}

func bindLimit(cmd *cobra.Command, filter *client.Filter) {
	cmd.Flags().Func("limit", "list at most `n`", func(text string) (err error) {
		if filter.Limit, err = strconv.Atoi(text); err != nil || filter.Limit < 1 {
			return errors.New("give a whole number from 1")
		}
		return nil
	})
}

// bindLabels refuses a label with no value, which is likely a shell variable that was never set.
func bindLabels(cmd *cobra.Command, labels *[]string, usage string) {
	cmd.Flags().Func("label", usage, func(label string) error {
		if name, text, _ := strings.Cut(label, "="); name == "" || text == "" {
			return errors.New("write name=value, such as pr=123")
		}
		*labels = append(*labels, label)
		return nil
	})
}
