package fence

import (
	"fmt"

	"jr2.local/kit/config"
	"jr2.local/kit/oauth"
)

// bearing is a client, and an origin that its tokens may go to.
type bearing struct {
	origin string
	client config.OAuth2
}

func (f *Fence) loadClients(files config.Files, tokens *oauth.Cache) (err error) {
	f.clients = map[bearing]*oauth.Source{}
	for _, target := range f.settings.Fence {
		for _, client := range target.Clients {
			if f.clients[bearing{target.Origin, client}], err = tokens.Source(client, target.Origin, files, f.TLS); err != nil {
				return err
			}
		}
	}
	return nil
}

// AdmitClient returns a client's tokens, if the client is listed with origin exactly as given. So a
// request can neither send the secret to another URL nor widen the scopes.
func (f *Fence) AdmitClient(origin string, client config.OAuth2) (*oauth.Source, error) {
	if tokens := f.clients[bearing{origin, client}]; tokens != nil {
		return tokens, nil
	}
	return nil, fmt.Errorf("the fence allows no call to %s with this OAuth2 client", origin)
}
