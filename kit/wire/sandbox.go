package wire

import (
	"crypto/hmac"
	"crypto/sha256"

	"jr2.local/kit/api"
)

// SandboxKey derives a key for one Sandbox from the one that a service holds for all. So whoever
// learns it can pass for no other Sandbox.
func SandboxKey(seed []byte, sandbox string) []byte {
	if len(seed) == 0 {
		return nil
	}
	mac := hmac.New(sha256.New, seed)
	mac.Write([]byte(sandbox))
	return mac.Sum(nil)
}

// Sandbox returns a Client for [CallAt] to the programs of one Sandbox. It shares c's connections.
func (c *Client) Sandbox(name string) *Client {
	keys := func(peer api.Service) []byte { return SandboxKey(c.keys(peer), name) }
	return &Client{self: c.self, keys: keys, peers: c.peers, transport: c.transport}
}
