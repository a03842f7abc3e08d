package site

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"regexp"
	"strconv"
	"sync"
)

// takesGzip matches an Accept-Encoding that lists gzip with a weight above zero.
var takesGzip = regexp.MustCompile(`(?i)\bgzip\s*($|,|;\s*q=[0.]*[1-9])`)

// file is one of the Console's files.
type file struct {
	mediaType string
	plain     []byte
	// packed compresses on first use, so that a replica which serves only feeds starts at once.
	packed func() []byte
}

func load(dist fs.FS) (map[string]*file, error) {
	files := map[string]*file{}
	return files, fs.WalkDir(dist, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		plain, err := fs.ReadFile(dist, name)
		files[name] = newFile(name, plain)
		return err
	})
}

func newFile(name string, plain []byte) *file {
	return &file{
		mediaType: cmp.Or(mime.TypeByExtension(path.Ext(name)), "application/octet-stream"),
		plain:     plain, packed: sync.OnceValue(func() []byte { return pack(plain) }),
	}
}

func pack(plain []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(plain) // A write to memory never fails.
	_ = w.Close()
	return packed.Bytes()
}

func (f *file) serve(w http.ResponseWriter, r *http.Request) {
	h, body := w.Header(), f.plain
	if takesGzip.MatchString(r.Header.Get("Accept-Encoding")) {
		body = f.packed()
		h.Set("Content-Encoding", "gzip")
	}
	h.Set("Vary", "Accept-Encoding")
	h.Set("Content-Type", f.mediaType)
	h.Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body) // Nothing can be said to a client that has gone.
}
