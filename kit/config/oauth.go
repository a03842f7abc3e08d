package config

// The places where a client may show its secret to its provider.
const (
	ClientAuthHeader = "header"
	ClientAuthBody   = "body"
)

// OAuth2 is a client that gets its tokens by OAuth2's client credentials grant.
type OAuth2 struct {
	TokenURL string `json:"tokenUrl"`
	ClientID string `json:"clientId"`
	// ClientSecret names a secret, which goes to TokenURL and nowhere else.
	ClientSecret string `json:"clientSecret"`
	// Scope holds the scopes, with spaces between them.
	Scope    string `json:"scope,omitempty"`
	Audience string `json:"audience,omitempty"`
	Resource string `json:"resource,omitempty"`
	// ClientAuth is empty for whichever place the provider takes.
	ClientAuth string `json:"clientAuth,omitempty"`
}

// Spends lists the secrets that calls to the target need.
func (t Target) Spends() (names []string) {
	for _, client := range t.Clients {
		names = append(names, client.ClientSecret)
	}
	return append(names, t.Secrets...)
}

// Spends names the secret that calls to the server need, if any.
func (s Server) Spends() string {
	if s.OAuth2 != nil {
		return s.OAuth2.ClientSecret
	}
	return s.Secret
}
