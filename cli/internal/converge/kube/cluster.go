// Package kube runs an Instance in a namespace of a Kubernetes cluster, and reaches it there.
package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"jr2.local/kit/api"
)

// Place says where an Instance is. An empty Context is the current one.
type Place struct{ Context, Namespace string }

// Cluster is the way to one Place. It uses client-go's dynamic client, since an Instance's patches may
// bring any kind.
type Cluster struct {
	Place
	// Say prints a line for the person at the terminal.
	Say func(format string, args ...any)

	config *rest.Config
	rest   *rest.RESTClient
	client *dynamic.DynamicClient
	// kinds holds the metav1.APIResourceList of each apiVersion.
	kinds sync.Map
}

type object = unstructured.Unstructured

// ref names an object of the namespace, or with no Name a kind.
type ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

var (
	claims       = ref{APIVersion: "v1", Kind: "PersistentVolumeClaim"}
	configMaps   = ref{APIVersion: "v1", Kind: "ConfigMap"}
	events       = ref{APIVersion: "v1", Kind: "Event"}
	namespaces   = ref{APIVersion: "v1", Kind: "Namespace"}
	nodes        = ref{APIVersion: "v1", Kind: "Node"}
	pods         = ref{APIVersion: "v1", Kind: "Pod"}
	secrets      = ref{APIVersion: "v1", Kind: "Secret"}
	services     = ref{APIVersion: "v1", Kind: "Service"}
	volumes      = ref{APIVersion: "v1", Kind: "PersistentVolume"}
	deployments  = ref{APIVersion: "apps/v1", Kind: "Deployment"}
	statefulSets = ref{APIVersion: "apps/v1", Kind: "StatefulSet"}
	leases       = ref{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"}
	policies     = ref{APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy"}
	reviews      = ref{APIVersion: "authentication.k8s.io/v1", Kind: "SelfSubjectReview"}
)

func refOf(o *object) ref { return ref{o.GetAPIVersion(), o.GetKind(), o.GetName()} }

func (r ref) String() string { return r.Kind + " " + r.Name }

func (r ref) named(name string) ref {
	r.Name = name
	return r
}

// of names the object of this kind that belongs to a part of jr2, such as a service.
func (r ref) of(part string) ref { return r.named("jr2-" + part) }

func (r ref) is(kind ref) bool { return r.named("") == kind }

// with returns the object that has these fields beside its name.
func (r ref) with(fields map[string]any) *object {
	o := &object{Object: fields}
	o.SetAPIVersion(r.APIVersion)
	o.SetKind(r.Kind)
	o.SetName(r.Name)
	return o
}

// Connect reads the kubeconfig as kubectl does. It sends nothing.
func Connect(place Place, say func(string, ...any)) (_ *Cluster, err error) {
	klog.SetLogger(logr.Discard()) // Its lines repeat the errors that calls return.
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{CurrentContext: place.Context})
	c := &Cluster{Place: place, Say: say}
	if c.config, err = loader.ClientConfig(); clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("there is no Kubernetes context: set KUBECONFIG, or choose one with `kubectl config use-context`")
	} else if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	raw, _ := loader.RawConfig() // It has just been read.
	c.Context = cmp.Or(c.Context, raw.CurrentContext, "in-cluster")
	c.config.UserAgent, c.config.QPS, c.config.Burst = "jr2/"+api.Version, 50, 300
	c.config.WarningHandler = &warnings{say: say}
	if c.rest, err = rest.UnversionedRESTClientFor(dynamic.ConfigFor(c.config)); err != nil {
		return nil, fmt.Errorf("use the context %s: %w", c.Context, err)
	}
	c.client = dynamic.New(c.rest)
	return c, nil
}

type warnings struct {
	say  func(string, ...any)
	said sync.Map
}

func (w *warnings) HandleWarningHeader(_ int, _, text string) {
	if _, again := w.said.LoadOrStore(text, nil); !again {
		w.say("warning: %s", text)
	}
}

func (c *Cluster) String() string {
	return fmt.Sprintf("the namespace %s of the context %s", c.Namespace, c.Context)
}

// resource returns the client of r's kind.
func (c *Cluster) resource(ctx context.Context, r ref) (dynamic.ResourceInterface, error) {
	known, err := c.discover(ctx, r.APIVersion)
	if err != nil {
		return nil, fmt.Errorf("cannot use the context %s: %w", c.Context, err)
	}
	for _, kind := range known.APIResources {
		if kind.Kind == r.Kind && path.Base(kind.Name) == kind.Name {
			resource := c.client.Resource(schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupVersion().WithResource(kind.Name))
			if kind.Namespaced {
				return resource.Namespace(c.Namespace), nil
			}
			return resource, nil
		}
	}
	return nil, fmt.Errorf("%w: %s in %s", errNoKind, r.Kind, r.APIVersion)
}

func (c *Cluster) discover(ctx context.Context, apiVersion string) (known metav1.APIResourceList, _ error) {
	if cached, ok := c.kinds.Load(apiVersion); ok {
		return cached.(metav1.APIResourceList), nil
	}
	root := "/apis"
	if apiVersion == "v1" {
		root = "/api"
	}
	body, err := c.rest.Get().AbsPath(root, apiVersion).Timeout(time.Minute).DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return known, nil
	}
	if err == nil {
		if err = json.Unmarshal(body, &known); err == nil {
			c.kinds.Store(apiVersion, known)
		}
	}
	return known, err
}

var errNoKind = errors.New("the cluster has no such kind")

// get returns nil for an object that does not exist.
func (c *Cluster) get(ctx context.Context, r ref) (*object, error) {
	resource, err := c.resource(ctx, r)
	if err != nil {
		return nil, err
	}
	o, err := resource.Get(ctx, r.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return o, err
}

func list[T any](ctx context.Context, c *Cluster, kind ref, which metav1.ListOptions) (items []T, _ error) {
	resource, err := c.resource(ctx, kind)
	if err != nil {
		return nil, err
	}
	found, err := resource.List(ctx, which)
	if err != nil {
		return nil, err
	}
	for _, item := range found.Items {
		items = append(items, as[T](&item))
	}
	return items, nil
}

// as reads an object as a type. A field that does not fit stays empty, and is for the server to refuse.
func as[T any](o *object) (typed T) {
	if o != nil {
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &typed)
	}
	return typed
}

// remove deletes an object, which stays in sight until its pods have gone.
func (c *Cluster) remove(ctx context.Context, r ref) error {
	var options metav1.DeleteOptions
	if isWorkload(r) {
		options.PropagationPolicy = new(metav1.DeletePropagationForeground)
	}
	resource, err := c.resource(ctx, r)
	if err == nil {
		err = resource.Delete(ctx, r.Name, options)
	}
	if apierrors.IsNotFound(err) || errors.Is(err, errNoKind) {
		return nil
	}
	return err
}

var printable = regexp.MustCompile(`^[ -~]+$`)

// User returns the name by which the cluster knows this user, as a header can carry it, or else "".
func (c *Cluster) User(ctx context.Context) string {
	resource, err := c.resource(ctx, reviews)
	if err != nil {
		return ""
	}
	review, err := resource.Create(ctx, reviews.with(nil), metav1.CreateOptions{})
	if err != nil {
		return ""
	}
	if name, _, _ := unstructured.NestedString(review.Object, "status", "userInfo", "username"); printable.MatchString(name) {
		return name[:min(len(name), api.MaxHeaderText)]
	}
	return ""
}
