// Package local is the provider for `jr2 dev`. It runs each Sandbox on this machine, in Linux namespaces and
// under Landlock, and never without them.
//
// A Sandbox is a folder, with a record in it, and a supervisor: a detached copy of this program that
// runs the Sandbox's programs until the record says to stop. Replicas share the folders.
package local

// Options say where things are.
type Options struct {
	// State has the Sandboxes' folders.
	State string
	// Config is sandbox-manager's config folder. Those of the Workspaces stand beside it.
	Config string
	// Programs has sandboxd, custodian and sandbox-effector. Empty means beside this program.
	Programs string
}
