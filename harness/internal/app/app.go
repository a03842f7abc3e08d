// Package app puts the harness together.
package app

import (
	"context"
	"errors"

	"jr2.local/harness/internal/model"
	"jr2.local/harness/internal/turn"
	"jr2.local/kit/api"
	"jr2.local/kit/service"
)

// Setup mounts the harness's route and starts its work. It reads options only as the service starts.
func Setup(options *turn.Options) service.Setup {
	return func(ctx context.Context, s *service.Service) error {
		if options.Turns <= 0 || options.Silence <= 0 || options.Pause <= 0 {
			return errors.New("-turns, -model-silence and -model-pause must be above zero")
		}
		providers, err := service.Configure(s, model.Load)
		if err != nil {
			return err
		}
		service.HandleOp(s, api.ProbeModel, func(ctx context.Context, q api.ModelQuery) (api.Probe, error) {
			return providers.Get().Probe(ctx, q.Model), nil
		})
		turn.Start(ctx, s, providers.Get, *options)
		return nil
	}
}
