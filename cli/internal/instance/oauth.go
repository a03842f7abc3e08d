package instance

import (
	"jr2.local/kit/config"
	"jr2.local/machine/oauth"
	"jr2.local/machine/source"
)

// readServerAuth reads the `auth` of an MCP server.
func (r *reader) readServerAuth(server source.Fields) *config.OAuth2 {
	auth := r.Fields(server["auth"], "oauth2")
	if server["auth"] == nil {
		return nil
	}
	if server["secret"] != nil {
		r.Add(server["auth"].Pos, "this server has both secret and auth", "write one of them")
	}
	if r.Require(server["auth"], auth, "oauth2"); auth["oauth2"] == nil {
		return nil
	}
	client := config.OAuth2(*oauth.Read(auth["oauth2"], r.Problems, r.readSecretName))
	// MCP has a client name the server that it wants a token for.
	if auth["oauth2"].Get("resource") == nil && client.Audience == "" {
		client.Resource, _ = server["url"].Text()
	}
	return &client
}
