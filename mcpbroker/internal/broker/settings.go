package broker

import (
	"context"
	"crypto/tls"
	"fmt"
	"strings"
	"sync"

	"jr2.local/kit/config"
	"jr2.local/kit/mcpclient"
	"jr2.local/kit/secret"
)

// settings is one version of the files. It never changes, so a call scrubs the very token that it
// sent, even if that is rotated meanwhile.
type settings struct {
	servers  map[string]upstream
	scrubber *secret.Scrubber
}

// upstream is a declared server, and the one session that all Agents share.
type upstream struct {
	*mcpclient.Server
	session *mcpclient.Session
	// identity changes when the session can no longer be kept.
	identity string
}

func (b *broker) load(files config.Files) (*settings, error) {
	var declared config.Mcpbroker
	if err := files.Decode(config.SettingsFile, &declared); err != nil {
		return nil, err
	}
	roots, err := declared.Roots()
	if err != nil {
		return nil, err
	}
	var secrets []secret.Value
	held := config.Files{"caBundle": []byte(declared.CABundle)}
	for file := range files {
		if value, err := files.Secret(file); err == nil && strings.HasPrefix(file, config.SecretFile("")) {
			secrets, held[file] = append(secrets, value), files[file]
		}
	}
	s := &settings{servers: map[string]upstream{}, scrubber: secret.NewScrubber(secrets...).With(b.tokens.Scrubber)}
	for name, server := range declared.Servers {
		trust := &tls.Config{RootCAs: roots, ClientSessionCache: tls.NewLRUClientSessionCache(0)}
		u := upstream{Server: mcpclient.NewServer(server, files, trust, s.scrubber, &b.tokens)}
		u.identity = fmt.Sprintf("%q %q %#v %s", server.URL, server.Secret, server.OAuth2, held.Digest())
		u.session = u.NewSession()
		// A server may keep state in a session, and most changes of the files are not about it.
		if b.settings != nil && b.settings.Get().servers[name].identity == u.identity {
			u.session = b.settings.Get().servers[name].session
		}
		s.servers[name] = u
	}
	return s, nil
}

func (s *settings) close(ctx context.Context) {
	var closing sync.WaitGroup
	for _, server := range s.servers {
		closing.Go(func() { server.session.Close(ctx) })
	}
	closing.Wait()
}
