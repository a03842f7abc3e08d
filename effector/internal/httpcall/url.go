package httpcall

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// template is the path as spans and reasons show it.
func (r *request) template() string {
	var path strings.Builder
	for _, p := range r.Path {
		path.WriteString(p.Text)
		if p.Secret != "" {
			path.WriteString("{" + p.Secret + "}")
		}
	}
	return appendSegments(path.String(), slices.Repeat([]string{"{segment}"}, len(r.Segments)))
}

func (r *request) fillPath(u *url.URL, held secrets) error {
	var base strings.Builder
	for _, p := range r.Path {
		if !isEscaped(p.Text) {
			return errors.New("the url's path is not escaped")
		}
		// A secret keeps its slashes: a webhook's is several segments.
		base.WriteString(p.Text + strings.ReplaceAll(url.PathEscape(held[p.Secret].Reveal()), "%2F", "/"))
	}
	if slices.ContainsFunc(strings.Split(base.String(), "/"), isDots) {
		return errors.New("the url's path has a . or .. segment")
	}
	segments := make([]string, len(r.Segments))
	for i, segment := range r.Segments {
		if segment == "" || isDots(segment) {
			return fmt.Errorf(`path segment %d is empty, "." or ".."`, i+1)
		}
		segments[i] = url.PathEscape(segment)
	}
	u.RawPath = appendSegments(base.String(), segments)
	if !strings.HasPrefix(u.RawPath, "/") {
		return errors.New("the url's path does not start with a slash")
	}
	u.Path, _ = url.PathUnescape(u.RawPath) // Every piece is escaped by now.
	return nil
}

func appendSegments(path string, segments []string) string {
	if path != "" && len(segments) == 0 {
		return path
	}
	return strings.TrimSuffix(path, "/") + "/" + strings.Join(segments, "/")
}

func isDots(segment string) bool { return segment == "." || segment == ".." }

// isEscaped reports whether net/url sends text as it is. If not, it would escape the whole path
// afresh, and a %2F inside a segment would become a slash.
func isEscaped(text string) bool {
	path, err := url.PathUnescape(text)
	return err == nil && (&url.URL{Path: path, RawPath: text}).EscapedPath() == text
}

func (r *request) fillQuery(u *url.URL) error {
	if strings.ContainsFunc(r.RawQuery, func(c rune) bool { return c <= ' ' || c == '#' || c == '\x7f' }) {
		return errors.New("the url's query is not escaped")
	}
	added := url.Values(r.Query).Encode()
	if r.RawQuery != "" && added != "" {
		added = "&" + added
	}
	u.RawQuery = r.RawQuery + added
	return nil
}
