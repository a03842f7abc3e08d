package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	corev1 "k8s.io/api/core/v1"
)

// mount brings the container's volumes up to date, and returns bubblewrap's arguments for them.
func (c *container) mount(ctx context.Context) (args []string, err error) {
	p := c.pod
	p.mu.Lock()
	defer p.mu.Unlock()
	err = os.MkdirAll(p.path(), 0o700)
	for _, mount := range c.VolumeMounts {
		volume := p.Spec.Volumes[slices.IndexFunc(p.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		dir, how := p.path(volume.Name), "--bind"
		if mount.ReadOnly || volume.Secret != nil {
			how = "--ro-bind"
		}
		switch {
		case volume.Secret != nil:
			err = errors.Join(err, p.project(ctx, dir, volume.Secret.SecretName))
		case volume.Projected != nil:
			err = errors.Join(err, p.projectAccount(ctx, dir))
		case volume.PersistentVolumeClaim != nil:
			var claim corev1.PersistentVolumeClaim
			err = errors.Join(err, p.node.do(ctx, http.MethodGet, p.api("persistentvolumeclaims", volume.PersistentVolumeClaim.ClaimName), nil, &claim))
			dir = p.node.path("claims", string(claim.UID))
		}
		args, err = append(args, how, dir, mount.MountPath), errors.Join(err, os.MkdirAll(dir, 0o700))
	}
	return args, err
}

func (p *pod) secret(ctx context.Context, name string) (map[string][]byte, error) {
	var secret corev1.Secret
	err := p.node.do(ctx, http.MethodGet, p.api("secrets", name), nil, &secret)
	return secret.Data, err
}

// projectAccount fills the only projected volume that there is: that of the pod's ServiceAccount.
func (p *pod) projectAccount(ctx context.Context, dir string) error {
	var granted struct{ Status struct{ Token string } }
	request := map[string]any{"spec": map[string]any{"expirationSeconds": 7200}}
	err := p.node.do(ctx, http.MethodPost, p.api("serviceaccounts", p.Spec.ServiceAccountName+"/token"), request, &granted)
	roots, readErr := os.ReadFile(p.node.path("tls.crt"))
	err = errors.Join(err, readErr, os.MkdirAll(dir, 0o700))
	for name, content := range map[string]string{"token": granted.Status.Token, "ca.crt": string(roots), "namespace": p.Namespace} {
		err = errors.Join(err, renameio.WriteFile(filepath.Join(dir, name), []byte(content), 0o440))
	}
	return err
}

// project lays a Secret out as a kubelet does: each key is a link through ..data, which is swapped whole.
func (p *pod) project(ctx context.Context, dir, name string) error {
	data, err := p.secret(ctx, name)
	if err = errors.Join(err, os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	version, err := os.MkdirTemp(dir, "..")
	if err != nil {
		return err
	}
	for key, content := range data {
		if key == "envoy.yaml" {
			content = []byte(p.ownAddress(string(content)))
		}
		err = errors.Join(err, os.WriteFile(filepath.Join(version, key), content, 0o440))
	}
	err = errors.Join(err, renameio.Symlink(filepath.Base(version), filepath.Join(dir, "..data")))
	entries, _ := os.ReadDir(dir) // It has just been written to.
	for _, entry := range entries {
		if _, kept := data[entry.Name()]; kept {
			delete(data, entry.Name())
		} else if !strings.HasPrefix(entry.Name(), "..") {
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	for key := range data {
		err = errors.Join(err, os.Symlink("..data/"+key, filepath.Join(dir, key)))
	}
	return err
}

func (c *container) environment(ctx context.Context) (env map[string]string, err error) {
	p := c.pod
	env = map[string]string{"PATH": "/image:/usr/bin:/bin", "HOSTNAME": p.Name, "GORACE": "atexit_sleep_ms=0"}
	env["KUBERNETES_SERVICE_HOST"], env["KUBERNETES_SERVICE_PORT"], err = net.SplitHostPort(strings.TrimPrefix(p.node.url, "https://"))
	for _, from := range c.EnvFrom {
		var variables corev1.ConfigMap
		err = errors.Join(err, p.node.do(ctx, http.MethodGet, p.api("configmaps", from.ConfigMapRef.Name), nil, &variables))
		maps.Copy(env, variables.Data)
	}
	for _, variable := range c.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
			env[variable.Name] = variable.Value
		case from.ResourceFieldRef != nil && from.ResourceFieldRef.Resource == "limits.memory":
			env[variable.Name] = fmt.Sprint(c.Resources.Limits.Memory().Value())
		case from.SecretKeyRef != nil:
			data, readErr := p.secret(ctx, from.SecretKeyRef.Name)
			env[variable.Name], err = string(data[from.SecretKeyRef.Key]), errors.Join(err, readErr)
		default:
			err = errors.Join(err, fmt.Errorf("this node cannot fill in %s", variable.Name))
		}
	}
	return env, err
}
