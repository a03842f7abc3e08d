package custodian

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"jr2.local/kit/api"
)

// credentialHeaders lists the headers that reach a bound host only with a Held secret. So Workspace
// code cannot act there under a key of its own.
func credentialHeaders(secrets []held) []string {
	all := []string{"authorization", "x-api-key", "x-goog-api-key", "api-key"}
	for _, h := range secrets {
		all = append(all, h.Headers...)
	}
	return all
}

func names(secrets []held) string {
	var all []string
	for _, h := range secrets {
		all = append(all, h.name)
	}
	return strings.Join(all, " or ")
}

// awaitsChallenge reports a first try of git, which sends its credential only after a 401.
func awaitsChallenge(r *http.Request, secrets []held) bool {
	return strings.HasPrefix(r.UserAgent(), "git") &&
		slices.ContainsFunc(secrets, func(h held) bool { return slices.Contains(h.Headers, "authorization") }) &&
		!slices.ContainsFunc(credentialHeaders(secrets), func(name string) bool { return r.Header.Get(name) != "" })
}

// swap returns the headers in which r has a Stand-in, with the value in its place.
func swap(r *http.Request, target string, secrets []held) (http.Header, error) {
	for _, name := range credentialHeaders(secrets) {
		if len(r.Header.Values(name)) > 1 {
			return nil, api.Errorf(http.StatusBadRequest, "the header %s is given twice", name)
		}
	}
	swapped := http.Header{}
	var wanted []string
	for _, h := range secrets {
		for _, name := range h.Headers {
			if value, found := h.put(r.Header.Get(name)); found {
				if err := h.checkPath(r.URL); err != nil {
					return nil, err
				}
				swapped.Set(name, value)
			}
		}
		wanted = append(wanted, "$"+h.name+" in the header "+strings.Join(h.Headers, " or "))
	}
	if len(swapped) == 0 {
		return nil, api.Errorf(http.StatusForbidden, "%s is a bound host, so a request needs a Stand-in: %s", target, strings.Join(wanted, "; or "))
	}
	return swapped, nil
}

var schemeWord = regexp.MustCompile(`^([A-Za-z][\w.+-]{0,63}) +(\S+)$`)

// put swaps a Stand-in that is the whole of a header, follows one word, or is either half of Basic credentials.
func (h held) put(header string) (_ string, found bool) {
	if header == h.standIn {
		return h.value.Reveal(), true
	}
	parts := schemeWord.FindStringSubmatch(header)
	if parts == nil {
		return "", false
	}
	scheme, token := parts[1], parts[2]
	if token == h.standIn {
		return scheme + " " + h.value.Reveal(), true
	}
	pair, err := base64.StdEncoding.DecodeString(token)
	if err != nil || !strings.EqualFold(scheme, "basic") {
		return "", false
	}
	halves := strings.SplitN(string(pair), ":", 2)
	for i, half := range halves {
		if half == h.standIn {
			halves[i], found = h.value.Reveal(), true
		}
	}
	return scheme + " " + base64.StdEncoding.EncodeToString([]byte(strings.Join(halves, ":"))), found
}

var (
	// Servers differ in how often they decode a path, and some drop what follows a ; in a segment.
	encodedSeparator = regexp.MustCompile(`(?i)%(25)*(2f|2e|5c|00|c0|c1)|\\`)
	dotSegment       = regexp.MustCompile(`/\.\.?\s*(/|;|$)`)
)

// checkPath refuses a path that any server might read as one outside the secret's. With no paths there is
// no outside, and names like @scope%2fpackage pass.
func (h held) checkPath(u *url.URL) error {
	switch {
	case u.Opaque != "" || !strings.HasPrefix(u.Path, "/") && u.Path != "":
		return api.Errorf(http.StatusBadRequest, "the path must start with /")
	case len(h.Paths) == 0:
		return nil
	case encodedSeparator.MatchString(u.EscapedPath()+" "+u.Path) || dotSegment.MatchString(u.Path):
		return api.Errorf(http.StatusBadRequest, `%s is bound to paths, so the path may have no . or .. segment, and no encoded /, . or \`, h.name)
	}
	for _, prefix := range h.Paths {
		prefix = strings.TrimSuffix(prefix, "/") + "/"
		if strings.HasPrefix(u.Path+"/", prefix) || strings.HasPrefix(u.EscapedPath()+"/", prefix) {
			return nil
		}
	}
	return api.Errorf(http.StatusForbidden, "%s is only for the paths under %s", h.name, strings.Join(h.Paths, " and "))
}
