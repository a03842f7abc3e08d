package command

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"jr2.local/cli/internal/client"
)

// errNoTarget reports that nothing names an Instance.
var errNoTarget = errors.New("no Instance to talk to")

// connect finds the Instance and the token to show it.
func (r *remote) connect() (err error) {
	address := cmp.Or(r.url, os.Getenv("JR2_URL"))
	if address == "" {
		return errNoTarget
	}
	token := strings.TrimSpace(os.Getenv("JR2_TOKEN"))
	if r.client, err = client.New(address, token); err != nil {
		return usagef("%w", err)
	}
	r.anonymous = token == ""
	r.client.OnOutage = func(err error) { r.progress.Note("Trying again: %v", err) }
	return nil
}
