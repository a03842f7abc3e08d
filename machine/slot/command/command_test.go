package command

import (
	"testing"

	"jr2.local/machine/value"
)

func TestACredentialedCommandThatNeverStartedIsNotCalledClean(t *testing.T) {
	credentialed := &commandSlot{secrets: map[string]envValue{"A": {Secret: "TOKEN"}}}
	for want, output := range map[string]map[string]any{
		`{"code":127,"commit":"","dirty":true,"outcome":"exited","tail":"no cut"}`: {"outcome": "refused", "reason": "no cut"},
		`{"commit":"","dirty":true,"outcome":"timeout","tail":""}`:                 {"outcome": "timeout"},
		`{"commit":"c","dirty":false,"outcome":"timeout","tail":""}`:               {"outcome": "timeout", "commit": "c", "dirty": false},
		`{"outcome":"unknown","reason":"lost"}`:                                    {"outcome": "unknown", "reason": "lost"},
	} {
		if got := value.JSON(credentialed.Settle(output)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
