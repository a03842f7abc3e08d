package http

import (
	"jr2.local/machine/oauth"
	"jr2.local/machine/slot"
)

// Client gives the OAuth2 client whose token an Effect bears, or nil. The client's secret is not
// among those of the Effect's Placement, since it never goes to that origin.
func Client(effect slot.Effect) *oauth.Client {
	if s, ok := effect.(*httpSlot); ok {
		return s.fixed.OAuth2
	}
	return nil
}
