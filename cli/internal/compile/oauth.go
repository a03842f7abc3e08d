package compile

import (
	"fmt"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/machine/assembly"
)

// clientsOf lists the OAuth2 client of an http slot, if it has one.
func clientsOf(placement assembly.Placement) []config.OAuth2 {
	if placement.OAuth2 == nil {
		return nil
	}
	return []config.OAuth2{config.OAuth2(*placement.OAuth2)}
}

// useClient notes where a client's secret goes. target says where its token does.
func (p *Plan) useClient(client config.OAuth2, service api.Service, target string) {
	p.use(client.ClientSecret, service, fmt.Sprintf("sent to %s, for a token that is sent to %s", client.TokenURL, target))
}

func (p *Plan) useServer(server config.Server, service api.Service, target string) {
	if server.OAuth2 != nil {
		p.useClient(*server.OAuth2, service, target)
	}
	p.use(server.Secret, service, "sent to "+target)
}

// joinClients adds those of more that clients lacks.
func joinClients(clients, more []config.OAuth2) []config.OAuth2 {
	for _, client := range more {
		if !slices.Contains(clients, client) {
			clients = append(clients, client)
		}
	}
	return clients
}
