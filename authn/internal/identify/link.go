package identify

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
)

// The prefixes of a sign-in link's code, and of the session that the code buys.
const (
	linkPrefix    = "jr2l_"
	sessionPrefix = "jr2s_"
)

// Passes makes and checks short-lived credentials that stand for a token. Nothing is stored: a pass
// is "<prefix><expiry>.<nonce>.<mac>.<token's name>". Its mac covers the token's digest, so it ends
// when that token is rotated or removed.
type Passes struct {
	key     []byte
	digests map[string]digest
	holders map[string]caller.Caller
	now     func() time.Time
}

// Link returns the code of a sign-in link for the token of that name.
func (p Passes) Link(token string, until time.Time) string { return p.issue(linkPrefix, token, until) }

// Session returns a credential with the scopes of the token for which a link was made.
func (p Passes) Session(link caller.Caller, until time.Time) string {
	_, token, _ := strings.Cut(link.Name, ".")
	return p.issue(sessionPrefix, token, until)
}

func (p Passes) issue(prefix, token string, until time.Time) string {
	head := fmt.Sprintf("%s%d.%s", prefix, until.Unix(), rand.Text())
	return head + "." + p.mac(head, token) + "." + token
}

func (p Passes) mac(head, token string) string {
	mac := hmac.New(sha256.New, p.key)
	fmt.Fprintf(mac, "pass %s %x", head, p.digests[token])
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// authenticate makes a session its token's holder. A link becomes a Caller with no scope, whose name
// is the link's nonce and the token's name.
func (p Passes) authenticate(_ context.Context, credential string) (Identity, error) {
	isLink := strings.HasPrefix(credential, linkPrefix)
	if !isLink && !strings.HasPrefix(credential, sessionPrefix) {
		return Identity{}, ErrNotMine
	}
	parts := strings.SplitN(credential, ".", 4)
	if len(parts) < 4 {
		return Identity{}, api.Unauthorized()
	}
	nonce, token := parts[1], parts[3]
	_, seconds, _ := strings.Cut(parts[0], "_")
	expiry, _ := strconv.ParseInt(seconds, 10, 64) // What is no number has expired.
	_, exists := p.digests[token]
	holder, declared := p.holders[token]
	if !exists || !declared || !hmac.Equal([]byte(parts[2]), []byte(p.mac(parts[0]+"."+nonce, token))) || p.now().Unix() >= expiry {
		return Identity{}, api.Unauthorized()
	}
	if isLink {
		holder = caller.Caller{Record: caller.Record{Via: caller.ViaLink, Name: nonce + "." + token}, May: caller.May{}}
	}
	holder.Until = time.Unix(expiry, 0).UTC()
	return Identity{Caller: holder}, nil
}

// LoadPasses returns the Passes of the Instance's tokens.
func LoadPasses(settings config.Authn, files config.Files, now func() time.Time) (Passes, error) {
	names, err := readDigests(files)
	p := Passes{key: files[config.CallerPrivateFile], digests: map[string]digest{}, holders: namedHolders(settings.Tokens), now: now}
	p.holders[caller.InstanceName] = caller.Instance()
	for sum, name := range names {
		p.digests[name] = sum
	}
	return p, err
}
