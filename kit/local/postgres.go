package local

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// cluster is the folder of a private Postgres: its password, and its data one level down.
type cluster struct {
	dir string
	// owner runs Postgres in place of root, which it refuses. It is nil for any other user.
	owner *syscall.Credential
	// handle is dir, open, for an owner who may not enter the folders above it.
	handle *os.File
}

// Postgres prepares a Postgres in dir, and creates its data on first use.
func Postgres(dir string, port *Port) (*Server, error) {
	c, err := openCluster(dir)
	if err != nil {
		return nil, err
	}
	bin, err := c.prepare()
	if err != nil {
		return nil, err
	}
	password, err := os.ReadFile(filepath.Join(dir, "password"))
	if err != nil {
		return nil, err
	}
	return &Server{
		URL: fmt.Sprintf("postgres://jr2:%s@%s/postgres?sslmode=disable", password, port.Address()),
		Program: Program{
			Command: func() *exec.Cmd {
				return c.command(filepath.Join(bin, "postgres"), "-D", c.path("data"), "-p", strconv.Itoa(port.Number),
					"-c", "listen_addresses=127.0.0.1", "-c", "unix_socket_directories=", "-c", "max_connections=300",
					"-c", "logging_collector=off")
			},
			// Postgres asks for the password ("R") only once it has recovered and takes connections.
			Ready:      func(ctx context.Context) error { return exchange(ctx, port, startupMessage(), "R") },
			StopSignal: syscall.SIGINT,
			KillSignal: syscall.SIGQUIT,
		},
	}, nil
}

// startupMessage opens a connection in version 3.0 of Postgres's protocol.
func startupMessage() string {
	const body = "\x00\x03\x00\x00user\x00jr2\x00database\x00postgres\x00\x00"
	return string(binary.BigEndian.AppendUint32(nil, uint32(4+len(body)))) + body
}

func openCluster(dir string) (*cluster, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	c := &cluster{dir: dir}
	if os.Geteuid() != 0 {
		return c, nil
	}
	if c.owner, err = unprivileged(); err != nil {
		return nil, err
	}
	if err := os.Chmod(dir, 0o711); err != nil {
		return nil, err
	}
	c.handle, err = os.Open(dir)
	return c, err
}

func unprivileged() (*syscall.Credential, error) {
	for _, name := range []string{"postgres", "nobody"} {
		account, err := user.Lookup(name)
		if err != nil {
			continue
		}
		uid, uidErr := strconv.Atoi(account.Uid)
		gid, gidErr := strconv.Atoi(account.Gid)
		return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
	}
	return nil, errors.New("there is no user postgres or nobody to run Postgres, which refuses root: add one, or run as another user")
}

// prepare makes sure that there is data, and returns the folder of the programs that can open it.
func (c *cluster) prepare() (string, error) {
	data := filepath.Join(c.dir, "data")
	version, err := os.ReadFile(filepath.Join(data, "PG_VERSION"))
	fresh := errors.Is(err, fs.ErrNotExist)
	if err != nil && !fresh {
		return "", fmt.Errorf("cannot read the Postgres data (if root made it, run as root): %w", err)
	}
	bin, err := findPostgres(strings.TrimSpace(string(version)), c.dir)
	if err != nil {
		return "", err
	}
	if fresh {
		return bin, c.create(bin)
	}
	// A copy or a restore of the folder may have changed who owns it, or who may read it.
	return bin, errors.Join(c.give(data), os.Chmod(data, 0o700))
}

// create runs initdb beside the data's place, so that an interrupted one leaves no half-made data.
func (c *cluster) create(bin string) error {
	draft, password := filepath.Join(c.dir, "draft"), filepath.Join(c.dir, "password")
	err := errors.Join(
		os.RemoveAll(draft), os.Mkdir(draft, 0o700), c.give(draft),
		os.WriteFile(password, []byte(rand.Text()), 0o600), c.give(password),
	)
	if err != nil {
		return fmt.Errorf("make the folder for Postgres: %w", err)
	}
	output, err := c.command(filepath.Join(bin, "initdb"), "--pgdata", c.path("draft"), "--username", "jr2",
		"--pwfile", c.path("password"), "--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb failed in %s (%w); set JR2_DATABASE_URL to use a server that you have:\n%s", c.dir, err, output)
	}
	return os.Rename(draft, filepath.Join(c.dir, "data"))
}

// give hands a file or a whole folder to the user who runs Postgres.
func (c *cluster) give(root string) error {
	if c.owner == nil {
		return nil
	}
	dir, err := os.OpenRoot(c.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return fs.WalkDir(dir.FS(), filepath.Base(root), func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return dir.Lchown(path, int(c.owner.Uid), int(c.owner.Gid))
	})
}

// path names a file of the cluster as Postgres must see it.
func (c *cluster) path(name string) string {
	if c.owner == nil {
		return filepath.Join(c.dir, name)
	}
	return filepath.Join(inheritedFolder(c.dir), name)
}

func (c *cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = "/", []string{"LC_ALL=C", "TZ=UTC", "PATH=" + os.Getenv("PATH")}
	if c.owner != nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: c.owner}
		cmd.ExtraFiles = []*os.File{c.handle}
	}
	return cmd
}
