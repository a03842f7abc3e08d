package identify

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
)

// A prefix tells an authenticator its own with no look-up, and lets a scanner find a leaked token.
const (
	instancePrefix = "jr2i_"
	namedPrefix    = "jr2c_"
)

// A digest is looked up in a map. The time that takes could tell of a digest, and so of no token.
type digest = [sha256.Size]byte

// readDigests returns each token's name by its digest.
func readDigests(files config.Files) (map[digest]string, error) {
	var written map[string]string
	if err := files.Decode(config.TokenDigestsFile, &written); err != nil {
		return nil, err
	}
	names := map[digest]string{}
	for name, text := range written {
		sum, err := hex.DecodeString(text)
		if err != nil || len(sum) != sha256.Size {
			return nil, fmt.Errorf("%s: the digest of %q is no SHA-256 in hex", config.TokenDigestsFile, name)
		}
		if other, taken := names[digest(sum)]; taken {
			return nil, fmt.Errorf("%s: %q and %q have the same token", config.TokenDigestsFile, min(name, other), max(name, other))
		}
		names[digest(sum)] = name
	}
	return names, nil
}

func instanceToken(names map[digest]string) Authenticator {
	return tokens(instancePrefix, names, map[string]caller.Caller{caller.InstanceName: caller.Instance()})
}

func namedHolders(scopes map[string]caller.May) map[string]caller.Caller {
	holders := map[string]caller.Caller{}
	for name, may := range scopes {
		if may == nil {
			may = caller.May{}
		}
		holders[name] = caller.Caller{Record: caller.Record{Via: caller.ViaToken, Name: name}, May: may}
	}
	delete(holders, caller.InstanceName) // That name alone opens the operator's routes.
	return holders
}

// tokens claims what starts with prefix, and admits a token whose name has both a digest and a holder.
func tokens(prefix string, names map[digest]string, holders map[string]caller.Caller) Authenticator {
	return func(_ context.Context, credential string) (Identity, error) {
		if !strings.HasPrefix(credential, prefix) {
			return Identity{}, ErrNotMine
		}
		name, known := names[sha256.Sum256([]byte(credential))]
		holder, declared := holders[name]
		if !known || !declared {
			return Identity{}, api.Unauthorized()
		}
		return Identity{Caller: holder}, nil
	}
}
