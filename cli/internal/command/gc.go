package command

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"jr2.local/kit/api"
	"jr2.local/machine/source"
)

func newGC() *cobra.Command {
	var r remote
	var sweep api.Sweep
	var repoTTL string
	cmd := &cobra.Command{
		Use: "gc", Short: "Remove unused repositories from the cache, and Sandboxes past their lease",
		Example: "  jr2 gc --dry-run\n  jr2 gc --repo-ttl 1d", Args: takes(),
	}
	cmd.Flags().BoolVar(&sweep.DryRun, "dry-run", false, "say what would go, and change nothing")
	cmd.Flags().StringVar(&repoTTL, "repo-ttl", "7d", "remove a cached repository that has gone unused for this `duration`; 0 for all that no Sandbox uses")
	return r.offlineVerb(cmd, func(ctx context.Context, _ []string) error {
		ttl, err := source.ParseDuration(repoTTL)
		// In a file a bare number is milliseconds. Here it would be meant as days, and empty the cache.
		if bare, _ := strconv.ParseInt(repoTTL, 10, 64); err != nil || bare != 0 {
			return usagef("--repo-ttl takes a duration with its unit, such as 12h or 7d")
		}
		sweep.RepoTTLMs = max(ttl.Milliseconds(), 1) // To the Instance, 0 means its default.
		if err := r.connect(); err != nil {
			return err
		}
		swept, err := r.client.CollectGarbage(ctx, sweep)
		if err != nil {
			return err
		}
		r.progress.Swept(swept.Value, sweep.DryRun)
		if r.wantJSON {
			r.out.JSON(swept.Raw)
		}
		return nil
	})
}
