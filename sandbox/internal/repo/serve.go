package repo

import (
	"compress/gzip"
	"io"
	"net/http"
	"slices"
	"strings"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
)

// Advertise answers the first request of git's smart HTTP, for a fetch.
func (c *Cache) Advertise(w http.ResponseWriter, r *http.Request, identity string) error {
	service.WriteHeader(w, http.StatusOK, "application/x-git-upload-pack-advertisement")
	if !speaksVersion2(r) {
		_, _ = io.WriteString(w, "001e# service=git-upload-pack\n0000") // git notices a client that has gone.
	}
	c.uploadPack(w, r, identity, nil, "--advertise-refs")
	return nil
}

// Upload answers the requests that follow.
func (c *Cache) Upload(w http.ResponseWriter, r *http.Request, identity string) error {
	body := r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		unpacked, err := gzip.NewReader(r.Body)
		if err != nil {
			return api.Errorf(http.StatusBadRequest, "the body is not gzip")
		}
		body = http.MaxBytesReader(w, unpacked, api.UploadRepo.MaxBody)
	}
	// git may answer before it has read all, and net/http would then drop the rest.
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/2 needs no asking.
	service.WriteHeader(w, http.StatusOK, "application/x-git-upload-pack-result")
	c.uploadPack(w, r, identity, body)
	return nil
}

func speaksVersion2(r *http.Request) bool {
	return slices.Contains(strings.Split(r.Header.Get("Git-Protocol"), ":"), "version=2")
}

func (c *Cache) uploadPack(w http.ResponseWriter, r *http.Request, identity string, body io.Reader, flags ...string) {
	// A ref may move between a client's requests, and a base may be a commit that no ref names.
	args := slices.Concat([]string{"-c", "uploadpack.allowAnySHA1InWant=true", "upload-pack", "--strict", "--stateless-rpc"}, flags, []string{gitDir})
	cmd := git(r.Context(), c.entry(identity), args...)
	if speaksVersion2(r) {
		cmd.Env = append(cmd.Env, "GIT_PROTOCOL=version=2")
	}
	cmd.Stdin, cmd.Stdout = body, flushing{w}
	_ = cmd.Run() // git tells its client what went wrong, in the answer.
}

// flushing passes on at once the signs of life that git sends while it builds a pack.
type flushing struct{ http.ResponseWriter }

func (f flushing) Write(p []byte) (int, error) {
	n, err := f.ResponseWriter.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.ResponseWriter).Flush()
}
