package httpcall

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"slices"
	"syscall"

	"jr2.local/effector/internal/beneath"
	"jr2.local/effector/internal/fence"
	"jr2.local/effector/internal/kind"
	"jr2.local/effector/internal/place"
	"jr2.local/kit/api"
)

// maxFile is the most that S3 takes in one PUT.
const maxFile = 5 << 30

// WithFile is the http kind of a Sandbox Effector, whose body is a file of a Worktree.
func WithFile(p *place.Place) kind.Kind {
	return kind.Kind{Refusal: kind.Refusal, Prepare: func(f *fence.Fence, start api.EffectStart) (kind.Call, error) {
		r, err := decode(start.Request)
		if err != nil {
			return kind.Call{}, err
		}
		if err := r.checkFile(p, start.Cut); err != nil {
			return kind.Call{}, err
		}
		prepared, filled, err := r.prepare(f)
		if err != nil {
			return kind.Call{}, err
		}
		send := prepared.Send
		prepared.Send = func(ctx context.Context) kind.Output {
			file, size, err := openBody(p.Work, path.Join(place.InWork(r.Worktree), r.File))
			if err != nil {
				return kind.Refusal("the file was not sent: " + err.Error())
			}
			defer file.Close()
			setBody(filled, file, size)
			return send(ctx)
		}
		return prepared, nil
	}}
}

func (r *request) checkFile(p *place.Place, cut *api.Cut) error {
	switch {
	case r.File == "" || r.Body != "":
		return errors.New("a Sandbox Effector sends only a file, and the request names none")
	case !slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, r.Method):
		return errors.New("a file goes only with POST, PUT or PATCH")
	case len(p.Sandbox.Repos) > 0 || r.Worktree != api.WorkDir:
		if _, err := p.Check(cut, r.Worktree); err != nil {
			return err
		}
	}
	return beneath.Check(r.File)
}

func openBody(work, name string) (*os.File, int64, error) {
	file, info, err := beneath.File(work, name)
	if err != nil {
		return nil, 0, err
	}
	switch {
	case info.Sys().(*syscall.Stat_t).Nlink > 1:
		err = fmt.Errorf("%.300q has more than one link, so it may be a file from outside the Worktree", name)
	case info.Size() > maxFile:
		err = fmt.Errorf("%.300q is larger than %d GiB", name, maxFile>>30)
	default:
		return file, info.Size(), nil
	}
	file.Close()
	return nil, 0, err
}

// setBody sends as much as the file held when it was opened. If it shrinks, the request breaks off.
func setBody(filled *http.Request, file *os.File, size int64) {
	if filled.Header.Get("Content-Type") == "" {
		filled.Header.Set("Content-Type", "application/octet-stream")
	}
	if size > 0 {
		filled.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(file, 0, size)), nil }
		filled.Body, _ = filled.GetBody()
		filled.ContentLength = size
	}
}
