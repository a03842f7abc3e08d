package local

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const sharedMemory = "256m"

// buildRoot makes the jail's files the only ones that this process can name.
func (j jail) buildRoot() error {
	unix.Umask(0o022)
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("detach the mounts: %w", err)
	}
	if err := j.mountNew("tmpfs", "/", unix.MS_NODEV, "mode=755"); err != nil {
		return err
	}
	// The kernel gives a new /proc only while the old one is still in sight.
	if err := cmp.Or(j.writeEtc(), j.buildDev(), j.mountNew("proc", "/proc", unix.MS_NODEV|unix.MS_NOEXEC, "")); err != nil {
		return err
	}
	for _, m := range j.Mounts {
		attributes := uint64(unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV)
		if !m.Write {
			attributes |= unix.MOUNT_ATTR_RDONLY
		}
		if err := j.bind(m.From, m.To, attributes); err != nil {
			return err
		}
		for _, path := range m.Cover {
			// It may lie in another that is covered already.
			if _, err := os.Stat(j.Root + path); errors.Is(err, os.ErrNotExist) {
				continue
			}
			if err := j.mountNew("tmpfs", path, unix.MS_RDONLY, "mode=755"); err != nil {
				return err
			}
		}
	}
	if err := os.Chdir(j.Root); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("change the root: %w", err)
	}
	return cmp.Or(
		unix.Unmount(".", unix.MNT_DETACH), // The old root.
		os.Chdir("/"),
		unix.MountSetattr(unix.AT_FDCWD, "/", 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}),
	)
}

func (j jail) mountNew(kind, to string, flags uintptr, options string) error {
	if err := cmp.Or(os.MkdirAll(j.Root+to, 0o755), unix.Mount(kind, j.Root+to, kind, flags|unix.MS_NOSUID, options)); err != nil {
		return fmt.Errorf("mount %s: %w", to, err)
	}
	return nil
}

func (j jail) bind(from, to string, attributes uint64) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	target := j.Root + to
	if info.IsDir() {
		err = os.MkdirAll(target, 0o755)
	} else {
		err = j.write(to, "")
	}
	if err == nil {
		err = unix.Mount(from, target, "", unix.MS_BIND|unix.MS_REC, "")
	}
	if err == nil {
		err = unix.MountSetattr(unix.AT_FDCWD, target, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes})
	}
	if err != nil {
		return fmt.Errorf("mount %s: %w", to, err)
	}
	return nil
}

func (j jail) write(path, text string) error {
	return cmp.Or(os.MkdirAll(filepath.Dir(j.Root+path), 0o755), os.WriteFile(j.Root+path, []byte(text), 0o644))
}

func (j jail) writeEtc() error {
	uid, gid := jailUser()
	return cmp.Or(
		j.write("/etc/passwd", fmt.Sprintf("root:x:0:0::/:/bin/false\n%s:x:%d:%d::%s:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n", userName, uid, gid, homeDir)),
		j.write("/etc/group", fmt.Sprintf("root:x:0:\n%s:x:%d:\nnogroup:x:65534:\n", userName, gid)),
		j.write("/etc/hosts", "127.0.0.1 localhost "+j.Hostname+"\n::1 localhost\n"),
		j.write("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"),
	)
}

func (j jail) buildDev() error {
	for _, device := range []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"} {
		if err := j.bind(device, device, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NOEXEC); err != nil {
			return err
		}
	}
	for name, target := range map[string]string{
		"fd": "/proc/self/fd", "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2", "ptmx": "pts/ptmx",
	} {
		if err := os.Symlink(target, j.Root+"/dev/"+name); err != nil {
			return err
		}
	}
	return cmp.Or(
		j.mountNew("devpts", "/dev/pts", unix.MS_NOEXEC, "newinstance,ptmxmode=666,mode=600,max=256"),
		j.mountNew("tmpfs", "/dev/shm", unix.MS_NODEV, "mode=1777,nr_inodes=16k,size="+sharedMemory),
	)
}
