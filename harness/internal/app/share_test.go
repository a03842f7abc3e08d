package app_test

import (
	"context"
	"strings"
	"testing"

	"jr2.local/kit/config"
	"jr2.local/kit/modeltest"
	"jr2.local/kit/servicetest"
)

func TestAWorkflowWithASlowModelLeavesPlacesForOthers(t *testing.T) {
	w := newWorld(t, config.OpenAICompletions, func(ctx context.Context, r modeltest.Request) modeltest.Answer {
		if strings.Contains(r.System, "Take your time.") {
			<-ctx.Done()
		}
		return finish
	})
	w.options.Turns = 10
	slow := w.offer
	slow.Workflow, slow.Instructions = "slow", "Take your time."
	for range 20 {
		w.begin(slow, nil, nil)
	}
	w.start()
	servicetest.Eventually(t, "the slow Turns have their places", func() (full bool) {
		w.do(func() {
			leased := 0
			for _, turn := range w.turns {
				if turn.state == "leased" {
					leased++
				}
			}
			full = leased >= 9
		})
		return full
	})
	w.await(w.begin(w.offer, nil, nil), "over")
}
