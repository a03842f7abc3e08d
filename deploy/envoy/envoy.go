// Package envoy writes the bootstrap file of the Envoy that fronts an Instance.
//
// The listener and the clusters are in that file. Routes and CORS come from authn over xDS.
package envoy

import (
	"bytes"
	_ "embed" // For the template.
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"text/template"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
)

// The names by which authn's routes refer to the bootstrap. A service's cluster has the service's name.
const (
	RouteConfigName = "jr2"
	CORSFilter      = "envoy.filters.http.cors"
	CheckFilter     = "envoy.filters.http.ext_authz"
)

// Settings say where Envoy listens and what it reaches.
type Settings struct {
	// Listen is the ip:port that clients reach.
	Listen string
	// Internal, if set, is the ip:port of health, metrics and the start of a drain.
	Internal string
	// CertificateFile, if set, is the path of what [Certificate] returns. Clients must then speak TLS.
	CertificateFile string
	// AdminSocket is the path of the admin interface's Unix socket. It may be relative to Envoy's
	// working folder. There is no admin port, since that interface asks for no credential.
	AdminSocket string
	// AuthnGRPC gives the gRPC host:port of each authn replica.
	AuthnGRPC []string
	// Upstreams gives the public host:port of each replica of each service that owns a public route.
	Upstreams map[api.Service][]string
	// Collector receives Envoy's spans. Nil turns tracing off.
	Collector *config.Collector
	// Getenv reads the OTEL_* variables for headers, sampling and resource attributes. It may be nil.
	Getenv func(string) string
	// TrustFile is the PEM file of the roots that an https Collector is checked against.
	TrustFile string
}

//go:embed bootstrap.yaml.tmpl
var bootstrapText string

// Every escape that Go writes inside quotes means the same in YAML.
var bootstrap = template.Must(template.New("bootstrap").
	Funcs(template.FuncMap{"quote": strconv.QuoteToASCII}).Parse(bootstrapText))

// page is what the template reads.
type page struct {
	Listen          address
	Internal        *address
	CertificateFile string
	AdminSocket     string
	AuthnGRPC       cluster
	Services        []cluster
	Tracing         *tracing

	RouteConfigName, CORSFilter, CheckFilter, CallerHeader, OnBehalfOfHeader, ReadyPath string
}

// Bootstrap returns the YAML file that Envoy's --config-path takes. It holds the collector's
// headers, so keep it as private as a secret.
func Bootstrap(s Settings) ([]byte, error) {
	p := page{
		AdminSocket: s.AdminSocket, CertificateFile: s.CertificateFile,
		RouteConfigName: RouteConfigName, CORSFilter: CORSFilter, CheckFilter: CheckFilter,
		CallerHeader: caller.Header, OnBehalfOfHeader: api.HeaderOnBehalfOf, ReadyPath: api.GetReadiness.Path,
	}
	if s.AdminSocket == "" || s.AdminSocket[0] == '@' {
		return nil, errors.New("the admin socket of Envoy needs a file's path")
	}
	var err error
	if p.Listen, err = parseAddress(s.Listen); err != nil || !p.Listen.IsIP() {
		return nil, fmt.Errorf("cannot listen on %q: write it as ip:port", s.Listen)
	}
	if s.Internal != "" {
		internal, err := parseAddress(s.Internal)
		if p.Internal = &internal; err != nil {
			return nil, err
		}
	}
	if p.AuthnGRPC, err = newCluster("authn-grpc", s.AuthnGRPC); err != nil {
		return nil, err
	}
	if p.Services, err = serviceClusters(s.Upstreams); err != nil {
		return nil, err
	}
	if s.Collector != nil {
		if p.Tracing, err = newTracing(s); err != nil {
			return nil, err
		}
	}
	var out bytes.Buffer
	err = bootstrap.Execute(&out, p)
	return out.Bytes(), err
}

// Certificate returns the file that has Envoy take its certificate from the mounted Kubernetes Secret
// in dir, and again whenever that is renewed.
func Certificate(dir string) []byte {
	return fmt.Appendf(nil, `resources:
  - "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.Secret
    name: edge
    tls_certificate:
      certificate_chain: {filename: %q}
      private_key: {filename: %q}
      watched_directory: {path: %q}
`, dir+"/tls.crt", dir+"/tls.key", dir)
}

// serviceClusters returns a cluster for each service that owns a public route.
func serviceClusters(upstreams map[api.Service][]string) (clusters []cluster, err error) {
	seen := map[api.Service]bool{}
	for _, route := range api.Routes() {
		if route.Access == api.Internal || seen[route.Owner] {
			continue
		}
		seen[route.Owner] = true
		c, err := newCluster(string(route.Owner), upstreams[route.Owner])
		if err != nil {
			return nil, err
		}
		clusters = append(clusters, c)
	}
	return clusters, nil
}

type cluster struct {
	Name     string
	Replicas []address
	// Resolve is set when some replica goes by a DNS name.
	Resolve bool
}

func newCluster(name string, replicas []string) (cluster, error) {
	c := cluster{Name: name}
	if len(replicas) == 0 {
		return c, fmt.Errorf("%s has no address for Envoy to reach", name)
	}
	for _, replica := range replicas {
		a, err := parseAddress(replica)
		if err != nil {
			return c, fmt.Errorf("%s: %w", name, err)
		}
		c.Replicas, c.Resolve = append(c.Replicas, a), c.Resolve || !a.IsIP()
	}
	return c, nil
}

type address struct {
	Host string
	Port uint64
}

func parseAddress(text string) (address, error) {
	host, digits, splitErr := net.SplitHostPort(text)
	port, portErr := strconv.ParseUint(digits, 10, 16)
	if splitErr != nil || portErr != nil || host == "" {
		return address{}, fmt.Errorf("%q is no address: write it as host:port", text)
	}
	return address{host, port}, nil
}

// IsIP reports whether the host needs no look-up.
func (a address) IsIP() bool {
	_, err := netip.ParseAddr(a.Host)
	return err == nil
}
