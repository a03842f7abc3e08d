package dev

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/devstate"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

const sandboxesDir = "sandboxes"

func (s *system) providerFlags() []string {
	return []string{"--provider", "local", "--state", devstate.Path(s.dir, sandboxesDir)}
}

// writeFolders writes those of Workspaces first, so that sandbox-manager knows of none that has no folder.
// It removes those of Workspaces that are gone.
func (s *system) writeFolders(folders map[api.Service]config.Files) error {
	dir := devstate.Path(s.dir, configDir)
	for _, services := range []bool{false, true} {
		for name, files := range folders {
			if slices.Contains(api.Services, name) != services {
				continue
			}
			if err := files.Write(devstate.Path(dir, string(name))); err != nil {
				return err
			}
		}
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		ofProgram := func(program api.Service) bool {
			return strings.HasPrefix(entry.Name(), string(config.FolderOf(program, "")))
		}
		if folders[api.Service(entry.Name())] == nil && slices.ContainsFunc(api.SandboxPrograms, ofProgram) {
			err = errors.Join(err, os.RemoveAll(devstate.Path(dir, entry.Name())))
		}
	}
	return err
}

// suspendSandboxes ends the processes of every Sandbox, which outlive sandbox-manager, and keeps their work folders.
func (s *system) suspendSandboxes() {
	if _, err := os.Stat(devstate.Path(s.dir, sandboxesDir)); err != nil {
		return
	}
	if err := s.suspend(); err != nil {
		s.console.say("warning: Sandboxes may run on until their lease ends: %v", err)
	}
}

// suspend is not cut short by a second Ctrl-C, since it is what ends things at once.
func (s *system) suspend() error {
	path, err := besideSelf(string(api.SandboxManager))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), stopLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, append(s.providerFlags(), "--suspend")...)
	cmd.Env, cmd.SysProcAttr, cmd.WaitDelay = environ(s.env), &syscall.SysProcAttr{Setpgid: true}, time.Second
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(output))
	}
	return nil
}

// ownHosts lists what no Sandbox may reach: the address of Envoy and every service, and the stores' hosts.
func ownHosts(site compile.Site) []string {
	hosts := slices.Concat([]string{"127.0.0.1"}, compile.StoreHosts(site.DatabaseURL.Reveal()), compile.StoreHosts(site.RedisURL.Reveal()))
	return slices.Compact(slices.Sorted(slices.Values(hosts)))
}
