package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/client"
	"jr2.local/cli/internal/devstate"
	"jr2.local/cli/internal/instance"
	"jr2.local/cli/internal/login"
	"jr2.local/kit/caller"
)

// errNoTarget reports that nothing names an Instance.
var errNoTarget = errors.New("no Instance is running here: start `jr2 dev` in an Instance folder, or give --url or JR2_URL")

// connect finds the Instance, and the token to show it.
func (r *remote) connect() error {
	if err := r.locate(); err != nil {
		return err
	}
	if err := r.chooseToken(); err != nil {
		return err
	}
	return r.confirmEnvironment()
}

func (r *remote) chooseToken() error {
	if token := r.here.token(); token != "" {
		if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
			return errors.New("JR2_TOKEN holds a space or another character that no token has")
		}
		r.client.Token = func(context.Context) (string, error) { return token, nil }
		return nil
	}
	if r.cluster != nil {
		return r.useCluster()
	}
	if err := r.useLogin(); !errors.Is(err, login.ErrNone) {
		return err
	}
	if r.atDev() {
		r.client.Token = r.here.instanceToken
	}
	return nil
}

// locate finds the Instance, and makes a client that has no token.
func (r *remote) locate() (err error) {
	if r.here, err = readSurroundings(r.cmd); err != nil {
		return err
	}
	address := strings.TrimRight(cmp.Or(r.url, r.here.getenv("JR2_URL"), r.here.devURL), "/")
	if r.url != "" && r.place.given() {
		return usagef("give --url, or -n and --context, and not both")
	}
	if r.place.given() || address == "" && r.place.meansCluster(r.here.folder) {
		return r.forward()
	}
	if address == "" {
		return noTarget(r.here.folder)
	}
	if r.client, err = client.New(address); err != nil {
		return usagef("%w", err)
	}
	r.client.OnOutage = r.noteOutage
	if r.url == "" && !r.atDev() {
		r.progress.Note("Instance %s (JR2_URL)", address) // The command line does not show it.
	}
	if name := r.here.folder.Environment; name != "" && !r.cmd.Flag(envFlag).Changed {
		r.progress.Note("Environment %s (JR2_ENV)", name)
	}
	return r.client.Trust(r.here.caBundle)
}

func (r *remote) noteOutage(err error) { r.progress.Note("Trying again: %v", err) }

// forward makes a client that reaches the Instance through a port-forward.
func (r *remote) forward() error {
	cluster, record, err := r.place.open(r.cmd.Context(), r.here.folder, r.progress)
	if err != nil {
		return err
	}
	if r.client, err = client.New(record.URL); err != nil {
		return err
	}
	r.cluster, r.client.OnOutage = cluster, r.noteOutage
	r.client.Through(cluster.Edge(record))
	return nil
}

// useCluster makes the client act with the cluster's Instance token, on behalf of whoever may read that.
func (r *remote) useCluster() error {
	token, err := r.cluster.Token(r.cmd.Context(), caller.InstanceName)
	if err != nil {
		return fmt.Errorf("%w\nWithout the Instance token, set JR2_TOKEN, or use --url and `jr2 login`", err)
	}
	r.client.Token = func(context.Context) (string, error) { return token, nil }
	r.client.OnBehalfOf = r.cluster.User(r.cmd.Context())
	return nil
}

// locateAddress is locate for a sign-in, which is kept for an address.
func (r *remote) locateAddress() error {
	err := r.locate()
	if err == nil && r.cluster != nil {
		err = usagef("a sign-in is for an address, and not for a port-forward: give --url %s", r.client.URL())
	}
	return err
}

// atDev reports whether the Instance is the working folder's `jr2 dev`.
func (r *remote) atDev() bool { return r.cluster == nil && r.client.URL() == r.here.devURL }

// useLogin makes the client act as the person who signed in to its URL, or returns [login.ErrNone].
// A sign-in that has ended is an error, so that nobody falls back on the Instance token unawares.
func (r *remote) useLogin() error {
	address := r.client.URL()
	file, err := login.FileFor(address)
	if err != nil {
		return login.ErrNone // With no config folder there is none.
	}
	person, err := file.Read()
	if err != nil {
		return err
	}
	if stillDev(person.Folder, address) != nil {
		return login.ErrNone
	}
	r.signedIn = true
	r.client.Token = func(ctx context.Context) (string, error) {
		if err := stillDev(person.Folder, address); err != nil {
			return "", err
		}
		return file.Token(ctx, person)
	}
	return r.client.Trust(r.here.caBundle + person.CABundle)
}

// surroundings are what the working folder says of the target.
type surroundings struct {
	getenv func(string) string
	// folder has no Root outside an Instance folder, and devURL is empty unless its `jr2 dev` is running.
	folder           instance.Folder
	devURL, caBundle string
}

func (here surroundings) token() string { return strings.TrimSpace(here.getenv("JR2_TOKEN")) }

func readSurroundings(cmd *cobra.Command) (here surroundings, err error) {
	if here.folder, err = findFolder(cmd); errors.Is(err, instance.ErrNotFound) {
		return surroundings{getenv: os.Getenv, folder: here.folder}, nil
	} else if err != nil {
		return here, err
	}
	if here.getenv, err = instance.Env(here.folder); err != nil {
		return here, err
	}
	here.caBundle = instance.CABundle(here.folder)
	dev, err := devstate.Read(stateOf(here.folder))
	if here.devURL = dev.URL; errors.Is(err, devstate.ErrNotRunning) {
		return here, nil
	}
	return here, err
}

func (here surroundings) instanceToken(context.Context) (string, error) {
	if err := stillDev(stateOf(here.folder), here.devURL); err != nil {
		return "", err
	}
	return devstate.Token(stateOf(here.folder), caller.InstanceName)
}

// stillDev is asked before each request with a credential for the `jr2 dev` with that state folder, if it is set.
// A command can outlive `jr2 dev`, and whoever takes its port next must not be handed the credential.
func stillDev(state, address string) error {
	if state == "" {
		return nil
	}
	if dev, err := devstate.Read(state); err != nil || dev.URL != address {
		return errors.New("`jr2 dev` has stopped at " + address)
	}
	return nil
}
