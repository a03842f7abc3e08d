package custodian

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

const (
	token, tokenStandIn = "real-token/0123456789", "jr2-stand-in-of-token"
	other, otherStandIn = "real-other+9876543210", "jr2-stand-in-of-other"
)

// world is a Custodian on a made-up network, whose only servers are the test's own. Set its fields, and then start it.
type world struct {
	*testing.T
	sandbox config.Sandbox
	file    config.Custodian
	dir     string
	address string
	client  *http.Client

	mu sync.Mutex
	// names is DNS, where a name with no address is an outage. servers maps a made-up address to a real one.
	names   map[string][]string
	servers map[string]string
	dialled []string
	logged  strings.Builder
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	ca, key := newCA(t)
	return &world{
		T: t, dir: filepath.Join(t.TempDir(), "config"), servers: map[string]string{},
		names: map[string][]string{"example.com": {"203.0.113.1"}, "open.example.com": {"203.0.113.1"}, "wrong.test": {"203.0.113.1"}},
		sandbox: config.Sandbox{
			Name: "box-1", CA: ca, CAKey: key, FetchToken: "the-fetch-token",
			StandIns: map[string]string{"TOKEN": tokenStandIn, "OTHER": otherStandIn},
		},
		file: config.Custodian{Held: map[string]config.Binding{
			"TOKEN": {Hosts: []string{"example.com:443", "wrong.test:443"}, Headers: []string{"authorization", "x-api-key"}, Paths: []string{"/api/v1", "/git/"}},
			"OTHER": {Hosts: []string{"example.com:443"}, Headers: []string{"authorization", "x-other"}},
		}},
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func asPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func newCA(t *testing.T) (certificate, key string) {
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: t.Name()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	return asPEM("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))),
		asPEM("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
}

func (w *world) do(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (w *world) Write(line []byte) (n int, err error) {
	w.do(func() { n, err = w.logged.Write(line) })
	return n, err
}

func (w *world) log() (text string) {
	w.do(func() { text = w.logged.String() })
	return text
}

func (w *world) network() Network {
	return Network{
		LookUp: func(_ context.Context, _, host string) (found []netip.Addr, err error) {
			w.do(func() {
				addresses, known := w.names[plainName(host)]
				if len(addresses) == 0 {
					err = &net.DNSError{Err: "no answer", Name: host, IsNotFound: !known}
				}
				for _, address := range addresses {
					found = append(found, netip.MustParseAddr(address))
				}
			})
			return found, err
		},
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			var server string
			w.do(func() { server, w.dialled = w.servers[address], append(w.dialled, address) })
			if server == "" {
				return nil, errors.New("connection refused")
			}
			return new(net.Dialer).DialContext(ctx, network, server)
		},
		Interfaces: func() ([]net.Addr, error) {
			return []net.Addr{&net.IPNet{IP: net.ParseIP("198.51.100.7"), Mask: net.CIDRMask(24, 32)}}, nil
		},
	}
}

// serve puts a server at a made-up address. On port 443 it has a certificate for example.com and its subdomains.
func (w *world) serve(address string, handler http.HandlerFunc) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	if strings.HasSuffix(address, ":443") {
		server.StartTLS()
		w.file.CABundle = asPEM("CERTIFICATE", server.Certificate().Raw)
	} else {
		server.Start()
	}
	w.Cleanup(server.Close)
	w.do(func() { w.servers[address] = server.Listener.Addr().String() })
}

func (w *world) write(changed config.Files) {
	files := config.Files{config.SecretFile("TOKEN"): []byte(token + "\r\n"), config.SecretFile("OTHER"): []byte(other)}
	maps.Copy(files, changed)
	if err := errors.Join(files.Encode(config.SettingsFile, w.file), files.Write(w.dir)); err != nil {
		w.Fatal(err)
	}
}

func (w *world) start() *world {
	w.write(nil)
	c := must(New(w.sandbox, w.dir, w.network(), slog.New(slog.NewJSONHandler(w, nil))))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	served := make(chan error)
	go func() { served <- c.Serve(w.Context(), listener) }()
	w.address = listener.Addr().String()

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(w.sandbox.CA + w.file.CABundle))
	w.client = &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: w.address}), TLSClientConfig: &tls.Config{RootCAs: roots}, DisableCompression: true,
		},
	}
	w.Cleanup(func() {
		w.client.CloseIdleConnections()
		if err := <-served; err != nil {
			w.Error(err)
		}
		w.lacks(w.log(), token, other, tokenStandIn, w.sandbox.FetchToken)
	})
	return w
}

type answer struct {
	status int
	header http.Header
	body   string
}

// ask sends "METHOD URL", or only a URL, with header lines.
func (w *world) ask(line string, headers ...string) answer {
	w.Helper()
	method, target, found := strings.Cut(line, " ")
	if !found {
		method, target = http.MethodGet, line
	}
	request := must(http.NewRequestWithContext(w.Context(), method, target, nil))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Add(name, value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := w.client.Do(request)
	if err != nil {
		w.Fatal(err)
	}
	defer response.Body.Close()
	body := must(io.ReadAll(response.Body))
	maps.Copy(response.Header, response.Trailer)
	return answer{response.StatusCode, response.Header, string(body)}
}

// send writes text to the Custodian, closes that half, and returns all that comes back.
func (w *world) send(text string) string {
	conn := must(net.Dial("tcp", w.address))
	defer conn.Close()
	must(io.WriteString(conn, text))
	_ = closeWrite(conn)
	return string(must(io.ReadAll(conn)))
}

// git runs the real one, with none of this machine's config.
func (w *world) git(dir string, arguments ...string) (string, error) {
	command := exec.CommandContext(w.Context(), "git", append([]string{"-c", "user.name=A", "-c", "user.email=a@example.com"}, arguments...)...)
	command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0"}
	out, err := command.CombinedOutput()
	return string(out), err
}

func (w *world) managerAt(peers ...string) {
	w.file.Peers = map[api.Service][]string{api.SandboxManager: peers}
}

func (w *world) has(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%q is missing from:\n%.2000s", part, text)
		}
	}
}

func (w *world) lacks(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			w.Errorf("%q is in:\n%.2000s", part, text)
		}
	}
}

func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("gave up waiting until %s", what)
		}
	}
}
