package custodian

import (
	"net/http"
	"net/http/httputil"

	"jr2.local/kit/api"
)

// sender makes a request that Workspace code has sent, and may change both it and the answer.
type sender func(*http.Request) (*http.Response, error)

func (s sender) RoundTrip(r *http.Request) (*http.Response, error) { return s(r) }

// forward streams a request to send, less its hop-by-hop headers, and the answer back. It follows no redirect.
func (c *Custodian) forward(w http.ResponseWriter, r *http.Request, send sender) (failure error) {
	answered := false
	defer func() {
		if answered {
			_ = r.Body.Close() // In full duplex that is the handler's job.
		}
	}()
	proxy := httputil.ReverseProxy{
		Rewrite:   func(p *httputil.ProxyRequest) { p.Out.URL.RawQuery = p.In.URL.RawQuery },
		Transport: send,
		ModifyResponse: func(*http.Response) error {
			// Otherwise the answer's first byte would close a body that is still being sent on.
			answered = http.NewResponseController(w).EnableFullDuplex() == nil
			return nil
		},
		FlushInterval: -1,
		ErrorLog:      c.log.forServer(),
		ErrorHandler:  func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
	}
	proxy.ServeHTTP(w, r)
	return failure
}

// servePlain serves a request that names a whole URL. Some clients send an https one that way too.
func (c *Custodian) servePlain(w http.ResponseWriter, r *http.Request) error {
	port := map[string]string{"http": "80", "https": "443"}[r.URL.Scheme]
	if port == "" {
		return api.Errorf(http.StatusBadRequest, "a URL must be http or https: use CONNECT for all else")
	}
	target, err := readTarget(r.URL.Host, port)
	if err != nil {
		return err
	}
	s := c.settings.Load()
	if r.URL.Scheme == "https" && s.bound[target] != nil {
		return c.serveBound(w, r, target)
	}
	transport, err := s.transport()
	if err != nil {
		return err
	}
	return c.forward(w, r, transport.RoundTrip)
}
