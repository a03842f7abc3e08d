// Package app puts hookdoor together.
package app

import (
	"context"

	"jr2.local/hookdoor/internal/door"
	"jr2.local/hookdoor/internal/intake"
	"jr2.local/hookdoor/internal/repeat"
	"jr2.local/kit/api"
	"jr2.local/kit/cache"
	"jr2.local/kit/service"
)

// Setup mounts the door.
func Setup(_ context.Context, s *service.Service) error {
	hooks, err := service.Configure(s, door.LoadHooks)
	if err != nil {
		return err
	}
	redis, err := cache.Open(s)
	if err != nil {
		return err
	}
	d := door.New(hooks.Get, s.Wire(), intake.New(intake.Standard), repeat.New(s, redis), s.Closing())
	s.OnClose(d.Close)
	s.Handle(api.PostDelivery, d.Serve)
	return nil
}
