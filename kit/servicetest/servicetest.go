// Package servicetest runs a service inside a test, with real keys, files and ports.
package servicetest

import (
	"maps"
	"testing"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/kit/service"
	"jr2.local/kit/wire"
)

// Keyring is the root key of every service that this package starts.
var Keyring = config.Keyring("a root key that only tests use..")

// Replica is a running service and its folder.
type Replica struct {
	*service.Service
	Dir string
}

// Files returns a service's folder: its keys, settings as its config.json, and extra.
func Files(t testing.TB, name api.Service, settings any, extra config.Files) config.Files {
	t.Helper()
	files := Keyring.Files(name)
	if err := files.Encode(config.SettingsFile, settings); err != nil {
		t.Fatal(err)
	}
	maps.Copy(files, extra)
	return files
}

// Start runs a service on loopback until the test ends.
func Start(t testing.TB, name api.Service, files config.Files, setup service.Setup) Replica {
	t.Helper()
	dir := t.TempDir()
	if err := files.Write(dir); err != nil {
		t.Fatal(err)
	}
	options := service.Options{Config: dir, Listen: "127.0.0.1:0", Internal: "127.0.0.1:0", DrainTimeout: 10 * time.Second}
	s, err := service.Start(name, options, setup)
	if err != nil {
		t.Fatalf("start %s: %v", name, err)
	}
	t.Cleanup(s.Stop)
	return Replica{s, dir}
}

// Reconfigure writes new files and waits until the replica runs on them.
func (r Replica) Reconfigure(t testing.TB, files config.Files) {
	t.Helper()
	if err := files.Write(r.Dir); err != nil {
		t.Fatal(err)
	}
	Eventually(t, "the new config is in use", func() bool { return r.ConfigState().Digest == files.Digest() })
}

// Client returns a wire client that signs as party and calls the replicas at addresses.
func Client(party api.Service, addresses ...string) *wire.Client {
	return wire.NewClient(party, Keyring.Files(party).WireKey, func(api.Service) []string { return addresses })
}

// Header returns the jr2-caller value that authn would give c.
func Header(t testing.TB, c caller.Caller) string {
	t.Helper()
	header, err := caller.Sign(Keyring.CallerKey(), c, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	return header
}

// Eventually waits until holds is true. Its deadline suits a loaded machine.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
