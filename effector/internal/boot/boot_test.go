package boot_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"jr2.local/effector/internal/boot"
	"jr2.local/effector/internal/fence"
	"jr2.local/effector/internal/kind"
	"jr2.local/kit/api"
	"jr2.local/kit/secret"
)

func sending(send func(context.Context) kind.Output) kind.Kind {
	return kind.Of(func(_ *fence.Fence, request json.RawMessage) (kind.Call, error) {
		return kind.Call{Target: string(request), MaxOutput: 4 << 20, Send: send}, nil
	})
}

// newBoot returns a Boot whose kinds each end in one way, and a maker of its starts.
func newBoot(t *testing.T) (*boot.Boot, func(id, kind string) api.EffectStart) {
	f := &fence.Fence{Scrubber: secret.NewScrubber(secret.New("token-12345"))}
	b := boot.New(map[string]kind.Kind{
		"answers": sending(func(context.Context) kind.Output {
			return kind.Output{Outcome: "response", Fields: map[string]any{"status": 200}}
		}),
		"hangs": sending(func(ctx context.Context) kind.Output {
			<-ctx.Done()
			return kind.Output{Outcome: kind.Unknown, Reason: "late"}
		}),
		"panics":       sending(func(context.Context) kind.Output { panic("token-12345") }),
		"panics early": kind.Of(func(*fence.Fence, json.RawMessage) (kind.Call, error) { panic("early") }),
		"refuses": kind.Of(func(*fence.Fence, json.RawMessage) (kind.Call, error) {
			return kind.Call{}, errors.New("no token-12345")
		}),
	}, func() *fence.Fence { return f })
	polled, _ := b.Poll(t.Context(), api.BootQuery{})
	return b, func(id, kind string) api.EffectStart {
		return api.EffectStart{ID: id, Boot: polled.ID, NotAfter: time.Hour.Milliseconds(), Kind: kind, Timeout: 15_000}
	}
}

func TestEveryStartSettles(t *testing.T) {
	b, start := newBoot(t)
	untimed, huge := start("untimed", "answers"), start("huge", "answers")
	untimed.Timeout, huge.Request = 0, make([]byte, api.MaxEffectRequest+1)
	for _, c := range []struct {
		start api.EffectStart
		want  string
	}{
		{start("1", "answers"), `{"outcome":"response","status":200}`},
		{start("2", "refuses"), `{"outcome":"refused","reason":"no [secret]"}`},
		{start("3", "ftp"), `{"outcome":"refused","reason":"this effector has no kind \"ftp\""}`},
		{start("4", "panics"), `{"outcome":"unknown","reason":"the effector met a defect`},
		{start("5", "panics early"), `{"outcome":"unknown","reason":"the effector met a defect`},
		{untimed, `{"outcome":"refused","reason":"the Effect has no timeout"}`},
		{huge, `{"outcome":"refused","reason":"the request is larger`},
	} {
		got, err := b.Start(t.Context(), c.start)
		if err != nil || got.State != api.EffectSettled || !strings.HasPrefix(string(got.Output), c.want) {
			t.Errorf("Start(%s) = %s %s, %v, want %s", c.start.ID, got.State, got.Output, err, c.want)
		}
	}
}

func TestAStartWaitsAWhileAndTheCallUntilItsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, start := newBoot(t)
		began := time.Now()
		for _, want := range []struct {
			state string
			at    time.Duration
		}{{api.EffectRunning, api.EffectWait}, {api.EffectSettled, 15 * time.Second}} {
			if got, err := b.Start(t.Context(), start("1", "hangs")); err != nil || got.State != want.state || time.Since(began) != want.at {
				t.Errorf("Start() = %s, %v at %v, want %v", got.State, err, time.Since(began), want)
			}
		}
		time.Sleep(6 * time.Second)
		if got, _ := b.Poll(t.Context(), api.BootQuery{}); got.Uptime != 21_000 || len(got.Unconfirmed) != 1 {
			t.Errorf("Poll() = %+v", got)
		}
	})
}

func TestASlowTargetGets503WhileOthersAreServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, start := newBoot(t)
		noWait, cancel := context.WithCancel(t.Context())
		cancel()
		var err error
		for i := 0; err == nil && i < 1000; i++ {
			_, err = b.Start(noWait, start(fmt.Sprint(i), "hangs"))
		}
		if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Status != http.StatusServiceUnavailable {
			t.Errorf("the slow target's starts ended with %v, want 503", err)
		}
		other := start("other", "answers")
		other.Request = json.RawMessage(`"another target"`)
		if got, err := b.Start(t.Context(), other); err != nil || got.State != api.EffectSettled {
			t.Errorf("Start() = %s, %v", got.State, err)
		}
		time.Sleep(time.Minute)
	})
}

func TestDrainOutlastsTheStartWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, _ := newBoot(t)
		began := time.Now()
		b.Drain(t.Context())
		if took := time.Since(began); took <= api.StartWindow {
			t.Errorf("the drain took %v", took)
		}
	})
}
