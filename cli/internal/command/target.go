package command

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"unicode"

	"jr2.local/cli/internal/client"
	"jr2.local/cli/internal/devstate"
	"jr2.local/cli/internal/instance"
	"jr2.local/kit/caller"
)

// errNoTarget reports that nothing names an Instance.
var errNoTarget = errors.New("no Instance is running here: start `jr2 dev` in an Instance folder, or give --url or JR2_URL")

// connect finds the Instance, and the token to show it.
func (r *remote) connect() error {
	here, err := readSurroundings()
	if err != nil {
		return err
	}
	address := strings.TrimRight(cmp.Or(r.url, here.getenv("JR2_URL"), here.devURL), "/")
	if address == "" {
		return errNoTarget
	}
	if r.client, err = client.New(address); err != nil {
		return usagef("%w", err)
	}
	r.client.OnOutage = func(err error) { r.progress.Note("Trying again: %v", err) }
	if r.url == "" && address != here.devURL {
		r.progress.Note("Instance %s (JR2_URL)", address) // The command line does not show it.
	}

	token := strings.TrimSpace(here.getenv("JR2_TOKEN"))
	switch {
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
		return errors.New("JR2_TOKEN holds a space or another character that no token has")
	case token != "":
		r.client.Token = func() (string, error) { return token, nil }
	case address == here.devURL:
		r.client.Token = here.instanceToken
	}
	return nil
}

// surroundings are what the working folder says of the target.
type surroundings struct {
	getenv func(string) string
	// root is empty outside an Instance folder, and devURL unless its `jr2 dev` is running.
	root, devURL string
}

func readSurroundings() (here surroundings, err error) {
	if here.root, err = instance.Find("."); errors.Is(err, instance.ErrNotFound) {
		return surroundings{getenv: os.Getenv}, nil
	} else if err != nil {
		return here, err
	}
	if here.getenv, err = instance.Env(here.root); err != nil {
		return here, err
	}
	dev, err := devstate.Read(here.root)
	if here.devURL = dev.URL; errors.Is(err, devstate.ErrNotRunning) {
		return here, nil
	}
	return here, err
}

// instanceToken is asked before each request. A command can outlive `jr2 dev`, and whoever takes
// its port next must not be handed the token.
func (here surroundings) instanceToken() (string, error) {
	if dev, err := devstate.Read(here.root); err != nil || dev.URL != here.devURL {
		return "", errors.New("`jr2 dev` has stopped at " + here.devURL)
	}
	return devstate.Token(here.root, caller.InstanceName)
}
