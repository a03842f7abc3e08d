package door

import (
	"crypto/ed25519"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/machine/hookkind"
	"jr2.local/machine/source"
)

// Anyone can cause a too-large line, so a Hook's log takes only this many.
const (
	tooLargeBurst = 5
	tooLargeEvery = time.Minute
)

// Hooks are the declared Hooks, by name.
type Hooks map[string]*hook

// hook refuses every delivery if it has no credential.
type hook struct {
	name          string
	kind          *hookkind.Kind
	secrets       []string
	tokenDigests  [][]byte
	publicKeys    []ed25519.PublicKey
	maxBody       int64
	tooLargeLines *rate.Limiter
}

// LoadHooks reads hookdoor's config.
func LoadHooks(files config.Files) (*Hooks, error) {
	var settings config.Hookdoor
	if err := files.Decode(config.SettingsFile, &settings); err != nil {
		return nil, err
	}
	var digests map[string]string
	if _, ok := files[config.TokenDigestsFile]; ok {
		if err := files.Decode(config.TokenDigestsFile, &digests); err != nil {
			return nil, err
		}
	}
	kinds, err := loadKinds(settings.Kinds)
	if err != nil {
		return nil, err
	}
	hooks := Hooks{}
	for name, declared := range settings.Hooks {
		kind, ok := kinds[declared.Kind]
		if !ok {
			return nil, fmt.Errorf("the Hook %q has the kind %q, which this hookdoor does not know", name, declared.Kind)
		}
		if slices.ContainsFunc(declared.PublicKeys, func(key ed25519.PublicKey) bool { return len(key) != ed25519.PublicKeySize }) {
			return nil, fmt.Errorf("the Hook %q has a public key of the wrong size", name)
		}
		h := &hook{
			name: name, kind: kind, secrets: declared.Secrets, publicKeys: declared.PublicKeys, maxBody: min(kind.MaxBody(), api.MaxDelivery),
			tooLargeLines: rate.NewLimiter(rate.Every(tooLargeEvery), tooLargeBurst),
		}
		for _, token := range declared.Tokens {
			digest, _ := hex.DecodeString(digests[token]) // What is not a whole digest matches no token.
			h.tokenDigests = append(h.tokenDigests, digest)
		}
		hooks[name] = h
		countFromZero(name)
	}
	return &hooks, nil
}

func loadKinds(own map[string][]byte) (map[string]*hookkind.Kind, error) {
	kinds := hookkind.Shipped()
	for id, data := range own {
		var problems source.Problems
		kinds[id] = hookkind.Open(id, source.Parse(id, data, &problems), &problems)
		if problems.HasErrors() {
			return nil, fmt.Errorf("this hookdoor cannot read the kind %s", problems[0])
		}
	}
	return kinds, nil
}
