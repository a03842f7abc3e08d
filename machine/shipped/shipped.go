// Package shipped has the Machines that come with jr2. A file composes one as `machine: {file: "jr2:<name>"}`.
package shipped

import _ "embed"

//go:embed task.yaml
var task []byte

// Files gives the text of each, by the name that composes it.
func Files() map[string][]byte { return map[string][]byte{"jr2:task": task} }
