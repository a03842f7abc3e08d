package instance

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"jr2.local/machine/source"
)

// The overlays of deploy/k8s.
const (
	Trial      = "trial"
	Production = "production"
)

// trialURL is where `kubectl port-forward` shows a trial that names no address.
const trialURL = "http://127.0.0.1:8080"

// Kubernetes is what jr2.yaml says of the cluster.
type Kubernetes struct {
	// Registry is kitRegistry, under which the services' images are.
	Registry string
	Overlay  string
	// Context names one of the kubeconfig's. Empty is the current one.
	Context string
	// URL is where people reach the Instance, and Collector where traces go.
	URL, Collector string
	// Patches names a folder of the Instance that holds a Kustomize Component, if its Text is set.
	Patches Name
}

// Forwarded reports whether people reach the Instance only through a port-forward.
func (k Kubernetes) Forwarded() bool { return k.URL == trialURL }

// A first part with no dot or port would be an account at Docker Hub, which anyone may hold.
var registryForm = regexp.MustCompile(`^([a-z0-9-]+(\.[a-z0-9-]+)+(:\d+)?|[a-z0-9-]+:\d+)(/[a-z0-9]+([._-]+[a-z0-9]+)*)*$`)

// CheckRegistry says what is wrong with text as the start of images' names.
func CheckRegistry(text string) error {
	if registryForm.MatchString(text) {
		return nil
	}
	return fmt.Errorf("%.80q is no registry; write a host and a path in lower case, with no scheme or tag, as in registry.example.com/jr2", text)
}

func (r *reader) readKubernetes(root string, registry, node *source.Node) {
	k := &r.config.Kubernetes
	if text, ok := r.Text(registry); ok {
		k.Registry = text
		if err := CheckRegistry(text); err != nil {
			r.Add(registry.Pos, err.Error(), "")
		}
	}
	fields := r.Fields(node, "overlay", "context", "url", "collector", "patches")
	k.Overlay, _ = r.OneOf(fields["overlay"], "overlay", Trial, Production)
	k.Context, _ = r.Text(fields["context"])
	k.URL, k.Collector = r.readAddress(fields["url"]), r.readAddress(fields["collector"])
	if k.Overlay == Production && !strings.HasPrefix(k.URL, "https://") && (k.URL != "" || fields["url"] == nil) {
		r.Add(cmp.Or(fields["url"], node).Pos, "the production overlay needs the https url at which people reach it", "write url: https://jr2.example.com")
	}
	k.Overlay, k.URL = cmp.Or(k.Overlay, Trial), cmp.Or(k.URL, trialURL)

	if folder, ok := r.Text(fields["patches"]); ok {
		at := fields["patches"].Pos
		if folder = filepath.Clean(folder); folder == "." || !filepath.IsLocal(folder) {
			r.Add(at, "patches is not a folder inside the Instance", "write its path from the Instance folder, as in k8s")
		} else if _, err := os.Stat(filepath.Join(root, folder, "kustomization.yaml")); err != nil {
			r.Add(at, fmt.Sprintf("cannot read %s/kustomization.yaml: %s", folder, reason(err)), "write a Kustomize Component there")
		} else {
			k.Patches = Name{Text: filepath.ToSlash(folder), Pos: at}
		}
	}
}

func (r *reader) readAddress(node *source.Node) string {
	text, ok := r.Text(node)
	if !ok {
		return ""
	}
	text = strings.TrimSuffix(text, "/")
	u, err := url.Parse(text)
	if err != nil || !hostForm.MatchString(u.Hostname()) || text != "http://"+u.Host && text != "https://"+u.Host {
		r.Add(node.Pos, "this is not a scheme and a host in lower case", "write it as https://host or http://host:port, with no user or path")
		return ""
	}
	return text
}
