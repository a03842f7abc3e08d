package app

import (
	"context"

	"jr2.local/effector/internal/boot"
	"jr2.local/effector/internal/clone"
	"jr2.local/effector/internal/command"
	"jr2.local/effector/internal/fence"
	"jr2.local/effector/internal/httpcall"
	"jr2.local/effector/internal/kind"
	"jr2.local/effector/internal/place"
	"jr2.local/effector/internal/push"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/oauth"
	"jr2.local/kit/service"
)

// SetupSandbox mounts a Sandbox Effector's routes.
func SetupSandbox(_ context.Context, s *service.Service, folders place.Folders, sandbox config.Sandbox) error {
	var tokens oauth.Cache
	live, err := service.Configure(s, func(files config.Files) (*fence.Fence, error) { return fence.LoadSandbox(files, &tokens) })
	if err != nil {
		return err
	}
	folders.Config = s.ConfigDir()
	at, err := place.New(folders, sandbox)
	if err != nil {
		return err
	}
	effects := boot.New(map[string]kind.Kind{
		"http":          httpcall.WithFile(at),
		api.KindPush:    push.Kind(at),
		api.KindCommand: command.Kind(at),
	}, live.Get)
	s.UseKeys(sandbox.Keys)
	service.HandleOp(s, api.SandboxEffectorEffects.Poll, effects.Poll)
	service.HandleOp(s, api.SandboxEffectorEffects.Start, effects.Start)
	service.HandleOp(s, api.SandboxEffectorEffects.Stop, effects.Stop)
	service.HandleOp(s, api.ReadTip, clone.ReadTip(at))
	s.OnDrain(effects.Drain)
	return nil
}
