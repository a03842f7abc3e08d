package httpcall

import (
	"context"
	"fmt"
	"net/http"

	"jr2.local/effector/internal/kind"
	"jr2.local/kit/oauth"
)

// tokenCall is a call that bears an OAuth2 client's token.
type tokenCall struct {
	call
	tokens *oauth.Source
}

func (c tokenCall) send(ctx context.Context) kind.Output {
	output := c.try(ctx)
	if !c.Renew || output.Fields["status"] != http.StatusUnauthorized {
		return output
	}
	// One request has gone out, so the outcome can no longer be that nothing was sent.
	if again := c.try(ctx); again.Outcome != kind.Refused && again.Outcome != kind.Unreachable {
		return again
	}
	return output
}

func (c tokenCall) try(ctx context.Context) kind.Output {
	token, failure := c.tokens.Token(ctx)
	if failure != nil {
		output := kind.Output{Outcome: kind.Unreachable, Reason: fmt.Sprintf("the call was not sent, since %s", failure)}
		if failure.Refused {
			output.Outcome = kind.Refused
		}
		return output
	}
	c.filled = c.filled.Clone(ctx)
	c.filled.Body, _ = c.filled.GetBody() // It reads from a string, or from a file that is open.
	c.filled.Header.Set("Authorization", "Bearer "+token.Reveal())
	output := c.call.send(ctx)
	if output.Fields["status"] == http.StatusUnauthorized {
		c.tokens.Drop(token)
	}
	return output
}
