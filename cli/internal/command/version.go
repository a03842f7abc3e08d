package command

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/client"
	"jr2.local/cli/internal/converge/kube"
	"jr2.local/cli/internal/render"
	"jr2.local/kit/api"
)

func newVersion() *cobra.Command {
	var (
		r     remote
		local bool
	)
	cmd := &cobra.Command{Use: "version", Short: "Show jr2's version, and the Instance's", Args: takes()}
	cmd.Flags().BoolVar(&local, "local", false, "do not ask an Instance")
	return r.offlineVerb(cmd, func(ctx context.Context, _ []string) error {
		var (
			health client.Reply[api.Health]
			asked  error
		)
		if !local {
			health, asked = r.health(ctx)
		}
		// This program's version is known whatever became of the question.
		raw, err := render.Marshal(struct {
			Version  string          `json:"version"`
			Instance json.RawMessage `json:"instance,omitempty"`
		}{api.Version, health.Raw})
		if err != nil {
			return err
		}
		r.show(raw, func() { r.out.Version(health.Value.Version) })
		return asked
	})
}

// health asks the Instance for its version. With no Instance to ask, the reply is empty.
func (r *remote) health(ctx context.Context) (none client.Reply[api.Health], _ error) {
	switch err := r.connect(); {
	case err == nil:
		return r.client.Health(ctx)
	case errors.Is(err, errNoTarget), errors.Is(err, kube.ErrNoInstance):
		return none, nil
	default:
		return none, err
	}
}
