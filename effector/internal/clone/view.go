package clone

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"jr2.local/effector/internal/beneath"
	"jr2.local/effector/internal/git"
	"jr2.local/effector/internal/place"
)

const (
	maxLoose      = 200_000
	maxLooseBytes = 2 << 30
	maxPacks      = 400
	// tries allows for a `git gc` that moves objects while they are read.
	tries = 5
)

var (
	looseFolder = regexp.MustCompile(`^[0-9a-f]{2}$`)
	looseObject = regexp.MustCompile(`^[0-9a-f]{38}$`)
	packIndex   = regexp.MustCompile(`^[\w-]+\.idx$`)
)

// View is a repository of our own that holds the clone's objects, and nothing else of it. The
// objects may lie about their ids, so only what [View.Import] brings from it is trusted.
type View struct {
	git.Repo
	work, objects string
	entries       int
	bytes         int64
}

// Open makes a View in dir. It also has the objects of lenders, in place of the clone's alternates.
func Open(ctx context.Context, p *place.Place, slot, dir string, lenders ...string) (_ *View, err error) {
	for range tries {
		v := &View{work: p.Work, objects: path.Join(gitDir(slot), "objects")}
		if v.Repo, err = git.Init(dir, lenders...); err != nil {
			break
		}
		// git packs an object before it removes the loose one, so in this order one of the two is seen.
		if err = v.copyLoose(ctx); err == nil {
			err = v.holdPacks()
		}
		if err == nil {
			return v, nil
		}
		v.Close()
		if place.Remove(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return nil, fmt.Errorf("the clone's objects are unreadable: %w", err)
}

// Close lets go of the clone's files.
func (v *View) Close() {
	for _, file := range v.Files {
		file.Close()
	}
}

// list gives the names in one of the clone's object folders that match.
func (v *View) list(folder string, match *regexp.Regexp) (found []string, _ error) {
	dir, err := beneath.Dir(v.work, path.Join(v.objects, folder))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	for v.entries <= maxLoose {
		names, err := dir.Readdirnames(1000)
		if errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, err
		}
		v.entries += len(names)
		for _, name := range names {
			if match.MatchString(name) {
				found = append(found, path.Join(folder, name))
			}
		}
	}
	return nil, fmt.Errorf("there are over %d loose ones: run `git gc`", maxLoose)
}

func (v *View) copyLoose(ctx context.Context) error {
	folders, err := v.list(".", looseFolder)
	if err != nil {
		return err
	}
	for _, folder := range folders {
		names, err := v.list(folder, looseObject)
		if errors.Is(err, fs.ErrNotExist) {
			continue // They have been packed meanwhile.
		}
		if err = errors.Join(err, os.Mkdir(filepath.Join(v.Dir, "objects", folder), 0o700)); err != nil {
			return err
		}
		for _, name := range names {
			if err := v.copy(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			if ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
	return nil
}

func (v *View) copy(name string) error {
	from, info, err := beneath.File(v.work, path.Join(v.objects, name))
	if err != nil {
		return err
	}
	defer from.Close()
	if info.Size() > maxLooseBytes-v.bytes {
		return fmt.Errorf("the loose ones take over %d GiB: run `git gc`", maxLooseBytes>>30)
	}
	v.bytes += info.Size()
	to, err := os.Create(filepath.Join(v.Dir, "objects", name))
	if err != nil {
		return err
	}
	_, err = io.CopyN(to, from, info.Size())
	return errors.Join(err, to.Close())
}

// holdPacks opens each pack, and has git reach it by that descriptor. So no pack is copied, and
// none can be swapped for a symlink.
func (v *View) holdPacks() error {
	indexes, err := v.list("pack", packIndex)
	if err != nil {
		return err
	}
	if len(indexes) > maxPacks {
		return fmt.Errorf("there are over %d packs: run `git gc`", maxPacks)
	}
	for _, index := range indexes {
		for _, name := range []string{index, strings.TrimSuffix(index, ".idx") + ".pack"} {
			file, _, err := beneath.File(v.work, path.Join(v.objects, name))
			if err != nil {
				return err
			}
			held := fmt.Sprintf("/proc/self/fd/%d", 3+len(v.Files))
			v.Files = append(v.Files, file)
			if err := os.Symlink(held, filepath.Join(v.Dir, "objects", name)); err != nil {
				return err
			}
		}
	}
	return nil
}
