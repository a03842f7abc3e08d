package config

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	scpLike = regexp.MustCompile(`^([\w.][\w.-]*@[^/:]+):([^/].*)$`)
	// repoUser has no / or [, which git would decode and take for the end or the start of the host.
	repoUser = regexp.MustCompile(`^([\w.][\w.@+~=-]*)?$`)
	repoHost = regexp.MustCompile(`^(\w[\w.-]*|\[[0-9a-f:]+\])(:\d+)?$`)
	repoPath = regexp.MustCompile(`^[\w.~+@][\w.~+@ /-]*$`)
)

var repoPorts = map[string]string{"https": ":443", "http": ":80", "ssh": ":22"}

// RepoURL reads an https, http or ssh URL of a repository, also in git's short form user@host:path. It
// refuses all else that git would take, such as a folder or a helper program.
func RepoURL(text string) (*url.URL, error) {
	u, err := url.Parse(scpLike.ReplaceAllString(text, "ssh://$1/$2"))
	if err != nil || repoPorts[u.Scheme] == "" {
		return nil, errors.New("the url of a repository must be like https://host/path, ssh://host/path or user@host:path")
	}
	_, hasPassword := u.User.Password()
	path := strings.Trim(u.Path, "/")
	switch {
	case hasPassword || u.User != nil && u.Scheme != "ssh":
		return nil, fmt.Errorf("the url of %s holds a credential: name it in git.credentials", u.Host)
	case !repoUser.MatchString(u.User.Username()) || !repoHost.MatchString(strings.ToLower(u.Host)):
		return nil, fmt.Errorf("the url %.200q has no usable host", text)
	case strings.ContainsAny(text, "?#") || u.RawPath != "" || !repoPath.MatchString(path) ||
		slices.ContainsFunc(strings.Split(path, "/"), func(s string) bool { return s == "" || s == "." || s == ".." }):
		return nil, fmt.Errorf("the url %.200q has no plain path to a repository", u.Scheme+"://"+u.Host+u.Path)
	}
	return u, nil
}

// RepoIdentity is a repository's host and path, whatever the scheme, the user and a final .git.
func RepoIdentity(u *url.URL) string {
	host := strings.TrimSuffix(strings.ToLower(u.Host), repoPorts[u.Scheme])
	return host + "/" + strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git")
}

// MaxRef is the longest name of a ref, in bytes.
const MaxRef = 255

// IsRef follows git-check-ref-format, and also refuses what git would read as an option or a forced refspec.
func IsRef(ref string) bool {
	if len(ref) > MaxRef || ref == "@" || !utf8.ValidString(ref) || strings.ContainsFunc(ref, unicode.IsControl) ||
		strings.ContainsAny(ref, ` ~^:?*[\`) || strings.Contains(ref, "..") || strings.Contains(ref, "@{") ||
		strings.HasPrefix(ref, "-") || strings.HasPrefix(ref, "+") || strings.HasSuffix(ref, ".") {
		return false
	}
	return !slices.ContainsFunc(strings.Split(ref, "/"), func(part string) bool {
		return part == "" || strings.HasPrefix(part, ".") || strings.HasSuffix(part, ".lock")
	})
}

// IsOtherRef reports whether a base is a full ref that is no branch or tag, such as refs/pull/7/head.
// A remote can have very many of those, so each is fetched only for a Repo Slot that names it.
func IsOtherRef(ref string) bool {
	return strings.HasPrefix(ref, "refs/") && !strings.HasPrefix(ref, "refs/heads/") && !strings.HasPrefix(ref, "refs/tags/")
}

// BaseRefspecs gives what a fetch needs for such a base, beside the branches and tags. It is a pattern, so
// that the fetch does not fail once the ref is gone.
func BaseRefspecs(ref string) []string {
	if !IsOtherRef(ref) {
		return nil
	}
	return []string{"+" + ref + "*:" + ref + "*"}
}
