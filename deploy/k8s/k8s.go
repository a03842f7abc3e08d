// Package k8s holds the Kustomize folders that `jr2 up` applies.
package k8s

import "embed"

// Files has base, the service folder that each of its parts builds on, and the overlays.
//
//go:embed service base trial production
var Files embed.FS
