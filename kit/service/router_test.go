package service

import (
	"testing"

	"jr2.local/kit/api"
)

func TestAHandlerSeesOnlyTheParametersOfItsRoute(t *testing.T) {
	if got, want := declared(api.ListGates, "workflow=a%2Fb&unlisted=1&limit=2"), "limit=2&workflow=a%2Fb"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
