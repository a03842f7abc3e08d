package door

import (
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/machine/hookkind"
)

// Anyone can cause a too-large line, so a Hook's log takes only this many.
const (
	tooLargeBurst = 5
	tooLargeEvery = time.Minute
)

// Hooks are the declared Hooks, by name.
type Hooks map[string]*hook

type hook struct {
	name          string
	kind          *hookkind.Kind
	secret        []string
	maxBody       int64
	tooLargeLines *rate.Limiter
}

// LoadHooks reads hookdoor's config.
func LoadHooks(files config.Files) (*Hooks, error) {
	var settings config.Hookdoor
	if err := files.Decode(config.SettingsFile, &settings); err != nil {
		return nil, err
	}
	hooks, kinds := Hooks{}, hookkind.Shipped()
	for name, declared := range settings.Hooks {
		kind, ok := kinds[declared.Kind]
		if !ok {
			return nil, fmt.Errorf("the Hook %q has the kind %q, which this hookdoor does not know", name, declared.Kind)
		}
		hooks[name] = &hook{
			name: name, kind: kind, secret: declared.Secrets, maxBody: min(kind.MaxBody(), api.MaxDelivery),
			tooLargeLines: rate.NewLimiter(rate.Every(tooLargeEvery), tooLargeBurst),
		}
	}
	return &hooks, nil
}
