package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/client"
	"jr2.local/kit/api"
)

var exportFormats = []string{"jsonl", "csv"}

func newAudit() *cobra.Command {
	var (
		r      remote
		filter client.Filter
		format string
	)
	cmd := &cobra.Command{
		Use:     "audit",
		Short:   "List who did what, and who was refused, newest first",
		Example: "  jr2 audit --workflow release --since 30d --format csv > release.csv",
		Args:    takes(),
	}
	cmd.Flags().StringVar(&filter.Caller, "caller", "", "only the acts of the Caller or person with this `name`")
	cmd.Flags().StringVar(&filter.Run, "run", "", "only acts on the run with this `id`, or with these first characters while the run is kept")
	cmd.Flags().StringVar(&filter.Act, "act", "", "only this `act`: "+strings.Join(api.Acts, ", "))
	cmd.Flags().StringVar(&filter.Since, "since", "", "only acts since this `time`, such as 7d or 2026-01-31T00:00:00Z")
	cmd.Flags().StringVar(&filter.Until, "until", "", "only acts before this `time`")
	cmd.Flags().StringVar(&format, "format", "", "export every matching entry as `jsonl|csv`; --limit is then the size of each request")
	bindPage(cmd, &filter)
	defer cmd.MarkFlagsMutuallyExclusive("format", "json") // Once offlineVerb has added --json.
	return r.offlineVerb(cmd, func(ctx context.Context, _ []string) (err error) {
		if format != "" && !slices.Contains(exportFormats, format) {
			return usagef("--format must be jsonl or csv")
		}
		if err := r.connect(); err != nil {
			return err
		}
		if filter.Run != "" {
			if filter.Run, err = r.resolve(ctx, filter.Run); err != nil {
				return err
			}
		}
		if format != "" {
			return r.exportAudit(ctx, filter, format)
		}
		page, err := r.client.Audit(ctx, filter)
		if err != nil {
			return err
		}
		r.showPage(page.Raw, len(page.Value.Entries), page.Value.Next, "No entry matches.", func() { r.out.Audit(page.Value.Entries) })
		return nil
	})
}

func (r *remote) exportAudit(ctx context.Context, filter client.Filter, format string) error {
	for page, err := range r.client.ExportAudit(ctx, filter, format) {
		if err != nil {
			return fmt.Errorf("the export is incomplete: %w", err)
		}
		if r.out.File(page); r.out.Err() != nil {
			break
		}
	}
	return r.out.Err()
}
