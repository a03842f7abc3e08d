package command

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"jr2.local/effector/internal/git"
	"jr2.local/kit/config"
	"jr2.local/kit/confine"
)

var (
	// system is what a command may read and execute. resolv.conf is often a link that leads out of /etc.
	system  = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix", "/etc", "/etc/resolv.conf"}
	devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}
)

const loopback = "localhost,127.0.0.1,::1"

var (
	proxyVariables = []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"}
	// reserved lists the variables that jr2 sets.
	reserved = append([]string{"PATH", "HOME", "TMPDIR", "NO_PROXY", "no_proxy"}, proxyVariables...)
)

// folders are a command's. It may write only in own.
type folders struct{ own, checkout, home, tmp, secrets, view string }

func makeFolders(dir string) (folders, error) {
	own := filepath.Join(dir, "own")
	f := folders{own, own + "/checkout", own + "/home", own + "/tmp", dir + "/secrets", dir + "/view"}
	var err error
	for _, folder := range []string{f.own, f.checkout, f.home, f.tmp, f.secrets} {
		err = errors.Join(err, os.Mkdir(folder, 0o700))
	}
	return f, err
}

// confined writes the command's secret files, and says how to run it.
func (c *command) confined(in folders) (_ confine.Command, err error) {
	env := []string{"PATH=" + cmp.Or(os.Getenv("PATH"), git.Path), "HOME=" + in.home, "TMPDIR=" + in.tmp}
	if c.place.Sandbox.CustodianSocket != "" {
		for _, name := range proxyVariables {
			env = append(env, name+"=http://"+config.CustodianAddress)
		}
		// The command's loopback is its own.
		env = append(env, "NO_PROXY="+loopback, "no_proxy="+loopback)
	}
	for name, value := range c.values {
		env = append(env, name+"="+value.Reveal())
	}
	for name, content := range c.files {
		file := filepath.Join(in.secrets, name)
		env, err = append(env, name+"="+file), errors.Join(err, os.WriteFile(file, []byte(content.Reveal()), 0o400))
	}
	slices.Sort(env)

	rules := &confine.Rules{Read: []string{in.secrets}, Write: append([]string{in.own}, devices...)}
	closed := resolved(c.place.Config, c.place.Scratch, c.place.Work, c.place.Repos)
	for _, open := range resolved(system...) {
		rules.Read = append(rules.Read, without(open, closed)...)
	}
	return confine.Command{
		Argv: c.Argv, Env: env, Dir: in.checkout, Rules: rules, Grace: grace, Proxy: c.place.Sandbox.CustodianSocket,
		MaxFileBytes: c.place.Sandbox.Size.DiskBytes,
	}, err
}

// resolved gives the real paths of those that exist.
func resolved(paths ...string) (found []string) {
	for _, path := range paths {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			found = append(found, target)
		}
	}
	return found
}

// without lists the parts of open that hold nothing closed. Landlock can only allow, and the
// config may well be at /etc/jr2.
func without(open string, closed []string) (parts []string) {
	switch {
	case slices.Contains(closed, open):
		return nil
	case !slices.ContainsFunc(closed, func(path string) bool { return strings.HasPrefix(path, open+"/") }):
		return []string{open}
	}
	entries, _ := os.ReadDir(open) // What cannot be listed stays closed.
	for _, entry := range entries {
		// A rule on a link would open its target.
		if entry.Type() != fs.ModeSymlink {
			parts = append(parts, without(filepath.Join(open, entry.Name()), closed)...)
		}
	}
	return parts
}
