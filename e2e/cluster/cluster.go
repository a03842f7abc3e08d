// Package cluster is a Kubernetes cluster on loopback, for tests.
//
// etcd, kube-apiserver and kube-controller-manager are the real ones. The node is a stand-in: it runs each
// container's command, with its environment and mounted files, as a local process under bubblewrap.
// It enforces no NetworkPolicy or resource limit, and has room for one Sandbox at a time.
package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"jr2.local/e2e/system"
	"jr2.local/kit/local"
)

const (
	// User is the name by which the cluster knows the holder of its Kubeconfig.
	User = "cluster-operator"
	// Registry is a kitRegistry. The node has jr2's images under any that ends as this one does.
	Registry = "registry.test/jr2"
	// NoRoom is what the node says of a Sandbox that it cannot take.
	NoRoom = "0/1 nodes are available: 1 Insufficient memory."
)

// Cluster runs until Stop.
type Cluster struct {
	// Kubeconfig is a file's path.
	Kubeconfig string

	dir, url, token string
	certificate     system.Certificate
	client          *http.Client
	node            *node
	stops           []func()
}

// Usable says why no Cluster can run on this machine, or returns nil.
func Usable(ctx context.Context) error {
	if output, err := exec.CommandContext(ctx, "bwrap", "--unshare-user", "--ro-bind", "/", "/", "true").CombinedOutput(); err != nil {
		return fmt.Errorf("bubblewrap, which needs Linux and user namespaces, cannot run a pod: %w: %s", err, output)
	}
	return nil
}

// Start runs a Cluster whose images of jr2 hold the programs in bin.
func Start(ctx context.Context, bin string) (_ *Cluster, err error) {
	c := &Cluster{token: rand.Text(), certificate: system.NewCertificate("127.0.0.1")}
	if c.dir, err = os.MkdirTemp("", "jr2-cluster-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			c.Stop()
		}
	}()
	c.stops = append(c.stops, func() { _ = os.RemoveAll(c.dir) })
	c.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: c.certificate.Pool()}, MaxIdleConnsPerHost: 32}}
	if err := c.startControlPlane(ctx); err != nil {
		return nil, err
	}
	c.node, err = c.startNode(ctx, bin)
	return c, err
}

// Stop ends every process.
func (c *Cluster) Stop() {
	for _, stop := range slices.Backward(c.stops) {
		stop()
	}
}

func (c *Cluster) path(name ...string) string {
	return filepath.Join(append([]string{c.dir}, name...)...)
}

func (c *Cluster) startControlPlane(ctx context.Context) error {
	var ports [3]*local.Port
	for i := range ports {
		port, err := local.ReserveFreePort()
		if err != nil {
			return err
		}
		ports[i], c.stops = port, append(c.stops, port.Release)
	}
	etcd, peer := "http://"+ports[0].Address(), "http://"+ports[1].Address()
	c.url, c.Kubeconfig = "https://"+ports[2].Address(), c.path("kubeconfig")
	crt, key := c.path("tls.crt"), c.path("tls.key")
	kubeconfig := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "loopback",
		"contexts": [{"name": "loopback", "context": {"cluster": "c", "user": "u"}}],
		"clusters": [{"name": "c", "cluster": {"server": %q, "certificate-authority": %q}}],
		"users": [{"name": "u", "user": {"token": %q}}]}`, c.url, crt, c.token)
	err := errors.Join(
		c.certificate.Write(c.dir), os.WriteFile(c.Kubeconfig, []byte(kubeconfig), 0o600),
		os.WriteFile(c.path("users.csv"), []byte(c.token+","+User+",1,system:masters\n"), 0o600),
		c.run("etcd", "--data-dir", c.path("etcd"), "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
			"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer),
		c.run("kube-apiserver", "--etcd-servers", etcd, "--bind-address", "127.0.0.1", "--secure-port", strconv.Itoa(ports[2].Number),
			"--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "10.0.0.0/24",
			"--tls-cert-file", crt, "--tls-private-key-file", key, "--token-auth-file", c.path("users.csv"), "--authorization-mode", "RBAC",
			"--service-account-issuer", c.url, "--service-account-key-file", crt, "--service-account-signing-key-file", key,
			"--kubelet-preferred-address-types", "InternalIP"),
	)
	if err != nil {
		return err
	}
	if err := system.Await(ctx, func() error { return c.do(ctx, http.MethodGet, "/readyz", nil, nil) }); err != nil {
		log, _ := os.ReadFile(c.path("kube-apiserver.log"))
		return fmt.Errorf("%w\n%s", err, tail(log))
	}
	return c.run("kube-controller-manager", "--kubeconfig", c.Kubeconfig, "--secure-port", "0", "--leader-elect=false",
		"--kube-api-qps", "200", "--kube-api-burst", "400", "--controllers",
		"deployment,replicaset,statefulset,horizontalpodautoscaling,garbagecollector,namespace,serviceaccount,pvc-protection,resourcequota")
}

func tail(log []byte) []byte { return log[max(len(log)-1024, 0):] }

func (c *Cluster) run(program string, args ...string) error {
	log, err := os.Create(c.path(program + ".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process, err := local.Program{
		Command: func() *exec.Cmd { return exec.Command(program, args...) }, StopSignal: syscall.SIGKILL, KillSignal: syscall.SIGKILL,
	}.Start(log)
	if err != nil {
		return fmt.Errorf("%w: run the tests with `make test`, which installs it", err)
	}
	c.stops = append(c.stops, func() { process.Stop(context.Background()) })
	return nil
}

func (c *Cluster) open(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var text []byte
	if body != nil {
		text, _ = json.Marshal(body) // Each is a type of the API, or a map of them.
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	if request.Header.Set("Content-Type", "application/json"); method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	}
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		var status struct{ Message string }
		_ = json.NewDecoder(response.Body).Decode(&status) // The status line stands without it.
		return nil, fmt.Errorf("%s: %s", response.Status, status.Message)
	}
	return response.Body, nil
}

func (c *Cluster) do(ctx context.Context, method, path string, body, answer any) error {
	reply, err := c.open(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer reply.Close()
	text, err := io.ReadAll(reply)
	if err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(text, answer)
}
