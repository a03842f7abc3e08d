package local

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

// More of a Sandbox's folder.
const (
	// rootDir is empty: each jail builds its root on top of it.
	rootDir   = "root"
	socketDir = "socket"
	// effectorConfigDir is a copy of the Sandbox Effector's config folder, for the user that it runs as.
	effectorConfigDir = "effector-config"
)

// A socket's path has at most 107 bytes, so this one is relative to the folder, where the supervisor
// and the Custodian run.
const custodianSocket = socketDir + "/custodian.sock"

// writable lists the folders that a jail's programs write.
func (folder) writable() []string { return []string{"work", "tmp", "scratch", "effector-tmp"} }

// prepare makes the folders and listeners, and lists the programs.
func (s *supervisor) prepare(before api.SandboxAddresses) error {
	uid, gid := jailUser()
	for _, name := range append(s.writable(), rootDir, socketDir, effectorConfigDir) {
		// Workspace code may have closed its own folder to itself.
		if err := errors.Join(os.MkdirAll(s.path(name), 0o700), os.Chmod(s.path(name), 0o700), os.Chown(s.path(name), uid, gid)); err != nil {
			return err
		}
	}
	sandboxd, custodian := &program{name: api.Sandboxd}, &program{name: api.Custodian}
	sandboxd.start = func() (*exec.Cmd, error) {
		cmd, inside, err := s.sandboxdJail().start(sandboxd.listener)
		if err == nil {
			// Each jail has a new network, so the Custodian has to move to it.
			custodian.kill()
			custodian.listener.Close()
			custodian.listener = inside
		}
		return cmd, err
	}
	custodian.start = func() (*exec.Cmd, error) { return s.startCustodian(custodian.listener) }
	custodian.dial = func() (net.Conn, error) {
		if err := os.Lchown(custodianSocket, uid, gid); err != nil {
			return nil, err
		}
		return net.Dial("unix", custodianSocket)
	}
	s.programs = []*program{sandboxd, custodian}
	if err := sandboxd.listen(before.Sandboxd); err != nil || !s.launch.Workspace.Effector {
		return err
	}

	effector := &program{name: api.SandboxEffector}
	effector.start = func() (*exec.Cmd, error) {
		s.mirrorConfig()
		cmd, _, err := s.effectorJail().start(effector.listener)
		return cmd, err
	}
	s.programs = append(s.programs, effector)
	return effector.listen(before.Effector)
}

func (s *supervisor) address(name api.Service) string {
	for _, p := range s.programs {
		if p.name == name {
			return p.address
		}
	}
	return ""
}

// startCustodian runs it outside the jail, on a listener that was opened inside.
func (s *supervisor) startCustodian(listener *os.File) (*exec.Cmd, error) {
	if listener == nil {
		return nil, errInterrupted
	}
	cmd := exec.Command(s.site.program(api.Custodian),
		"--config", s.site.configOf(api.Custodian, s.launch.Spec.Workspace), "--listen", "fd:3", "--socket", custodianSocket)
	cmd.Env = append(os.Environ(), variable(s.launch.Custodian))
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stderr, os.Stderr, []*os.File{listener}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd, cmd.Start()
}

func (s *supervisor) sandboxdJail() jail {
	j := s.newJail(api.Sandboxd, s.launch.Sandboxd, "--listen", "fd:3")
	j.Mounts = append(j.Mounts,
		mount{From: s.path("work"), To: api.WorkDir, Write: true},
		mount{From: s.path("tmp"), To: "/tmp", Write: true})
	return j
}

func (s *supervisor) effectorJail() jail {
	part := s.launch.Effector
	part.CustodianSocket = "/run/" + custodianSocket
	j := s.newJail(api.SandboxEffector, part, "--config", "/run/config", "--internal", "fd:3")
	j.HostNetwork = true
	j.Mounts = append(j.Mounts,
		mount{From: s.path("work"), To: api.WorkDir},
		mount{From: s.path("scratch"), To: config.ScratchDir, Write: true},
		mount{From: s.path("effector-tmp"), To: "/tmp", Write: true},
		mount{From: s.path(effectorConfigDir), To: "/run/config"},
		mount{From: s.path(socketDir), To: "/run/" + socketDir})
	j.Mounts = append(j.Mounts, s.site.existing(resolverFiles)...)
	for _, pair := range os.Environ() {
		if strings.HasPrefix(pair, "OTEL_") {
			j.Env = append(j.Env, pair)
		}
	}
	return j
}

// newJail has what both jails see: the system, the program and the caches.
func (s *supervisor) newJail(name api.Service, part config.Sandbox, args ...string) jail {
	inside := "/run/jr2/" + string(name)
	j := s.site.jail(s.path(rootDir))
	j.Hostname, j.CPUs = s.name(), chooseCPUs(s.name(), s.launch.Workspace.Size.MilliCPU)
	j.Argv, j.Env = append([]string{inside}, args...), append(j.Env, variable(part))
	j.Mounts = append(j.Mounts, mount{From: s.site.program(name), To: inside})
	for slot, cache := range s.launch.Caches {
		j.Mounts = append(j.Mounts, mount{From: cache, To: filepath.Join(config.ReposDir, slot)})
	}
	return j
}

func variable(part config.Sandbox) string {
	encoded, _ := json.Marshal(part) // It was read from JSON.
	return config.SandboxVariable + "=" + string(encoded)
}

// mirrorConfig brings a change of the Sandbox Effector's files to it. If they are gone, it keeps the last.
func (s *supervisor) mirrorConfig() {
	if !s.launch.Workspace.Effector {
		return
	}
	files, err := config.Read(s.site.configOf(api.SandboxEffector, s.launch.Spec.Workspace))
	if err != nil || files[config.SettingsFile] == nil || files.Digest() == s.mirrored {
		return
	}
	err = files.Write(s.path(effectorConfigDir))
	uid, gid := jailUser()
	for name := range files {
		err = errors.Join(err, os.Lchown(filepath.Join(s.path(effectorConfigDir), name), uid, gid))
	}
	if err != nil {
		slog.Warn("cannot copy the Sandbox Effector's config", "error", err)
		return
	}
	s.mirrored = files.Digest()
}
