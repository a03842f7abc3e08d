package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"jr2.local/cli/internal/converge"
	"jr2.local/cli/internal/instance"
)

const recordKey = "record.json"

var recordMap = configMaps.of("record")

// ErrNoInstance reports a namespace that no converge has been to.
var ErrNoInstance = errors.New("there is no Instance")

// Record is what converge remembers in the namespace.
type Record struct {
	Instance    string `json:"instance"`
	Environment string `json:"environment,omitempty"`
	Overlay     string `json:"overlay"`
	// URL is where people reach it.
	URL string `json:"url"`
	// Applied lists the manifests that `jr2 up` has applied and not deleted.
	Applied []ref `json:"applied,omitempty"`
	// Started has a digest of what each part reads only as it starts.
	Started map[string]string `json:"started,omitempty"`
	Fences  converge.Fences   `json:"fences"`
}

// String names the Instance and its environment.
func (r Record) String() string { return title(r.Instance, r.Environment) }

func (r Record) hasTLS() bool { return r.Overlay == instance.Production }

// Read returns the namespace's Record, or [ErrNoInstance].
func (c *Cluster) Read(ctx context.Context) (record Record, _ error) {
	o, err := c.get(ctx, recordMap)
	if err != nil {
		return record, err
	}
	if o == nil {
		return record, fmt.Errorf("%w in %s: run `jr2 up`, or name another place with -n and --context", ErrNoInstance, c)
	}
	if err := json.Unmarshal([]byte(as[corev1.ConfigMap](o).Data[recordKey]), &record); err != nil {
		return record, fmt.Errorf("read the %s: %w", recordMap, err)
	}
	return record, nil
}

func (c *Cluster) save(ctx context.Context, record Record) error {
	text, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	return c.apply(ctx, recordMap.with(map[string]any{"data": map[string]any{recordKey: string(text)}}), true)
}

// Expect refuses a Record of another Instance or environment, which a wrong context would lead to.
func (c *Cluster) Expect(record Record, name, environment string) error {
	if record.Instance == name && record.Environment == environment {
		return nil
	}
	return fmt.Errorf("%s holds %s, and not %s: check --env, -n and --context",
		c, record, title(name, environment))
}

func title(name, environment string) string {
	if environment == "" {
		return name
	}
	return name + " (" + environment + ")"
}
