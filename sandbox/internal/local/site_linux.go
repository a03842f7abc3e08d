package local

import (
	"errors"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

var (
	systemDirs = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/sys/devices/system/cpu"}
	// etcFiles are the parts of /etc that programs need, and in which nobody keeps a secret.
	etcFiles = []string{
		"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/ld-musl-*.path",
		"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates/extracted",
		"/etc/pki/ca-trust", "/etc/pki/tls/cert.pem", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/pki/tls/openssl.cnf", "/etc/crypto-policies",
		"/etc/localtime", "/etc/timezone", "/etc/locale.alias", "/etc/os-release", "/etc/debian_version",
		"/etc/protocols", "/etc/services", "/etc/mime.types", "/etc/magic", "/etc/inputrc", "/etc/terminfo", "/etc/fonts",
		"/etc/java", "/etc/java-*", "/etc/maven/m2.conf", "/etc/maven/logging", "/etc/python3*", "/etc/perl",
	}
	resolverFiles = []string{"/etc/resolv.conf", "/etc/hosts", "/etc/gai.conf"}
	systemPath    = []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}
)

// site is where a manager's own things are. It tells each supervisor that it starts.
type site struct {
	Programs string
	// Configs has the Workspaces' config folders.
	Configs string
	// Hidden lists the folders that no jail sees, even inside a system folder. Their links are resolved.
	Hidden []string
}

func newSite(options Options) (site, error) {
	self, selfErr := os.Executable()
	instance, instanceErr := os.Getwd()
	own, configErr := filepath.Abs(options.Config)
	s := site{Programs: options.Programs, Configs: filepath.Dir(own)}
	if s.Programs == "" {
		s.Programs = filepath.Dir(self)
	}
	hidden := []string{instance, options.State, s.Configs, os.Getenv("HOME")}
	if u, err := user.LookupId(strconv.Itoa(os.Getuid())); err == nil {
		hidden = append(hidden, u.HomeDir)
	}
	for _, path := range hidden {
		if path != "" {
			s.hide(path)
		}
	}
	return s, errors.Join(selfErr, instanceErr, configErr)
}

func (s *site) hide(path string) {
	path, _ = filepath.Abs(path) // newSite reports a working directory that is gone.
	path, err := filepath.EvalSymlinks(path)
	// A service's home may be / or /usr/sbin. Those hold nothing of its own, and nothing runs without them.
	if err == nil && !slices.ContainsFunc(append([]string{"/etc"}, systemPath...), func(needed string) bool { return within(needed, path) }) {
		s.Hidden = append(s.Hidden, path)
	}
}

func within(path, dir string) bool {
	return dir == "/" || strings.HasPrefix(path+"/", dir+"/")
}

func (s site) hides(path string) bool {
	return slices.ContainsFunc(s.Hidden, func(hidden string) bool { return within(path, hidden) })
}

func (s site) program(name api.Service) string { return filepath.Join(s.Programs, string(name)) }

func (s site) configOf(program api.Service, workspace string) string {
	return filepath.Join(s.Configs, string(config.FolderOf(program, workspace)))
}

// jail returns one that sees this machine's programs, and nothing else yet.
func (s site) jail(root string) jail {
	// /opt holds applications' data as well, so only the tools that PATH leads to come along.
	dirs, path := slices.Clone(systemDirs), []string{}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil || s.hides(dir) {
			continue
		}
		if parts := strings.Split(dir, "/"); within(dir, "/opt") && len(parts) > 2 && !slices.Contains(dirs, "/opt/"+parts[2]) {
			dirs = append(dirs, "/opt/"+parts[2])
		}
		if slices.ContainsFunc(dirs, func(shown string) bool { return within(dir, shown) }) && !slices.Contains(path, dir) {
			path = append(path, dir)
		}
	}
	for _, dir := range systemPath {
		if !slices.Contains(path, dir) {
			path = append(path, dir)
		}
	}
	j := jail{Root: root, Mounts: s.existing(slices.Concat(dirs, etcFiles))}
	j.Env = []string{"PATH=" + strings.Join(path, ":"), "USER=" + userName, "LANG=C.UTF-8"}
	if zone := os.Getenv("TZ"); zone != "" {
		j.Env = append(j.Env, "TZ="+zone)
	}
	if roots, err := filepath.Abs(os.Getenv("SSL_CERT_FILE")); err == nil && isFile(roots) {
		j.Mounts, j.Env = append(j.Mounts, mount{From: roots, To: "/etc/roots.pem"}), append(j.Env, "SSL_CERT_FILE=/etc/roots.pem")
	}
	return j
}

// existing gives a read-only mount for each path that matches a pattern, with what is hidden in it covered.
func (s site) existing(patterns []string) (mounts []mount) {
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern) // One that is no pattern matches nothing.
		for _, path := range paths {
			resolved, err := filepath.EvalSymlinks(path)
			if err != nil || s.hides(resolved) {
				continue
			}
			m := mount{From: resolved, To: path}
			for _, hidden := range s.Hidden {
				if within(hidden, resolved) {
					m.Cover = append(m.Cover, path+strings.TrimPrefix(hidden, resolved))
				}
			}
			mounts = append(mounts, m)
		}
	}
	return mounts
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
