package custodian

import (
	"compress/gzip"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"jr2.local/kit/api"
	"jr2.local/kit/secret"
)

// methods leaves out TRACE, whose answer is the request.
var methods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}

// overrides are headers that some servers take in place of the request's path or host.
var overrides = []string{"X-Original-Url", "X-Rewrite-Url", "X-Original-Uri", "X-Forwarded-Prefix", "X-Host", "X-Original-Host"}

// serveBound serves a request to a bound host.
func (c *Custodian) serveBound(w http.ResponseWriter, r *http.Request, target string) error {
	s := c.settings.Load()
	if err := checkRequest(r, target); err != nil {
		return err
	}
	secrets := s.bound[target]
	if awaitsChallenge(r, secrets) {
		w.Header().Set("WWW-Authenticate", `Basic realm="jr2 Custodian"`)
		return api.Errorf(http.StatusUnauthorized, "give git the Stand-in of %s as its password", names(secrets))
	}
	credentials, err := swap(r, target, secrets)
	if err != nil {
		return err
	}
	transport, err := s.transport()
	if err != nil {
		return err
	}
	return c.forward(w, r, func(out *http.Request) (*http.Response, error) {
		// With r's own context, no 1xx answer reaches the client ahead of the scrubbing.
		out = out.Clone(r.Context())
		out.URL.Scheme, out.URL.Host, out.URL.User, out.Host = "https", target, nil, strings.TrimSuffix(target, ":443")
		out.Trailer = nil
		for _, name := range slices.Concat(credentialHeaders(secrets), overrides) {
			out.Header.Del(name)
		}
		maps.Copy(out.Header, credentials)
		if strings.Contains(out.Header.Get("Accept-Encoding"), "gzip") && out.Header.Get("Range") == "" {
			out.Header.Set("Accept-Encoding", "gzip")
		} else {
			out.Header.Set("Accept-Encoding", "identity")
		}
		answer, err := transport.RoundTrip(out)
		if err != nil {
			return nil, err
		}
		scrubbed, err := scrub(answer, s.scrubber)
		if err != nil {
			_ = answer.Body.Close()
		}
		return scrubbed, err
	})
}

func checkRequest(r *http.Request, target string) error {
	// Some clients leave the port out, whichever it is.
	if named, _ := readTarget(r.Host, target[strings.LastIndexByte(target, ':')+1:]); named != target {
		return api.Errorf(http.StatusMisdirectedRequest, "this connection is to %s, and the Host header names another", target)
	}
	if !slices.Contains(methods, r.Method) {
		return api.Errorf(http.StatusMethodNotAllowed, "the method toward a bound host must be one of %s", strings.Join(methods, ", "))
	}
	if r.Header.Get("Upgrade") != "" {
		return api.Errorf(http.StatusBadRequest, "a connection to a bound host cannot be upgraded, as to a WebSocket")
	}
	for name := range r.Header {
		// Some servers read _ as -, so such a header could pass for a credential.
		if strings.Contains(name, "_") {
			return api.Errorf(http.StatusBadRequest, "the name of the header %.100q has a _", strings.ToLower(name))
		}
	}
	return nil
}

// scrub returns an answer with no secret in its headers or body, and with no trailers.
func scrub(answer *http.Response, scrubber *secret.Scrubber) (*http.Response, error) {
	scrubbed := *answer
	scrubbed.Header, scrubbed.Trailer = http.Header{}, nil
	for name, values := range answer.Header {
		if lower := strings.ToLower(name); scrubber.Scrub(lower) == lower {
			for _, value := range values {
				scrubbed.Header.Add(name, scrubber.Scrub(value))
			}
		}
	}
	var body io.Reader = answer.Body
	switch encoding := strings.ToLower(strings.Join(answer.Header.Values("Content-Encoding"), ",")); {
	case encoding == "" || encoding == "identity" || answer.Body == http.NoBody:
	case encoding == "gzip" || encoding == "x-gzip":
		body, scrubbed.ContentLength = &gunzip{source: answer.Body}, -1
		scrubbed.Header.Del("Content-Encoding")
		scrubbed.Header.Del("Content-Length")
	default:
		return nil, api.Errorf(http.StatusBadGateway, "the answer has the encoding %.40q, in which a secret cannot be found", scrubber.Scrub(encoding))
	}
	scrubbed.Body = struct {
		io.Reader
		io.Closer
	}{scrubber.Mask(body), answer.Body}
	return &scrubbed, nil
}

// gunzip reads nothing until it is read, so that the headers of a slow answer go out at once.
type gunzip struct {
	source io.Reader
	plain  *gzip.Reader
}

func (g *gunzip) Read(p []byte) (_ int, err error) {
	if g.plain == nil {
		if g.plain, err = gzip.NewReader(g.source); err != nil {
			return 0, err
		}
	}
	return g.plain.Read(p)
}
