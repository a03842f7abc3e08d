// Package app puts the effector and the Sandbox Effector together.
package app

import (
	"context"

	"jr2.local/effector/internal/boot"
	"jr2.local/effector/internal/fence"
	"jr2.local/effector/internal/httpcall"
	"jr2.local/effector/internal/kind"
	"jr2.local/effector/internal/mac"
	"jr2.local/effector/internal/mcpcall"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/oauth"
	"jr2.local/kit/service"
)

// kinds lists the kinds of Effect that the effector runs.
var kinds = map[string]kind.Kind{
	"http": kind.Of(httpcall.Prepare),
	"mcp":  kind.Of(mcpcall.Prepare),
}

// Setup mounts the effector's routes.
func Setup(_ context.Context, s *service.Service) error {
	var tokens oauth.Cache
	live, err := service.Configure(s, func(files config.Files) (*fence.Fence, error) { return fence.Load(files, &tokens) })
	if err != nil {
		return err
	}
	effects := boot.New(kinds, live.Get)
	service.HandleOp(s, api.PollBoot, effects.Poll)
	service.HandleOp(s, api.StartEffect, effects.Start)
	service.HandleOp(s, api.StartEffects, effects.StartAll)
	service.HandleOp(s, api.StopEffect, effects.Stop)
	s.OnDrain(effects.Drain)
	service.HandleStream(s, api.CheckMac, mac.NewChecker(live.Get).Check)
	service.HandleOp(s, api.PostFollowUp, func(ctx context.Context, post api.FollowUp) (api.FollowedUp, error) {
		return httpcall.FollowUp(ctx, live.Get(), post), nil
	})
	return nil
}
