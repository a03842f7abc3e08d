package instance

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/machine/def"
	"jr2.local/machine/slot/workspace"
	"jr2.local/machine/source"
)

// ImagesDir holds a folder with a Dockerfile for each Sandbox Image of the Instance's own.
const ImagesDir = "images"

const (
	defaultLease       = 30 * time.Minute
	minLease, maxLease = 5 * time.Second, 7 * 24 * time.Hour
	maxMost            = 1000
)

// Sandbox is what jr2.yaml says of every Sandbox.
type Sandbox struct {
	// Size has each limit that a Workspace does not state.
	Size  api.Size
	Lease time.Duration
	// Most is 0 for sandbox-manager's default.
	Most int
	// Pods has no images and no pull secrets.
	Pods config.Pods
}

func (r *reader) readSandbox(node *source.Node) {
	fields := r.Fields(node, "resources", "lease", "most", "nodeSelector", "tolerations", "runtimeClassName", "priorityClassName")
	s := Sandbox{Size: r.readSize(fields["resources"]), Lease: defaultLease}
	if lease, ok := r.Duration(fields["lease"]); ok {
		if s.Lease = lease; lease < minLease || lease > maxLease {
			r.Add(fields["lease"].Pos, "sandbox.lease is out of range", "write from 5s to 7d, with its unit")
		}
	}
	if most, ok := r.Int(fields["most"]); ok {
		if s.Most = int(most); most < 1 || most > maxMost {
			r.Add(fields["most"].Pos, "sandbox.most is out of range", fmt.Sprintf("write from 1 to %d", maxMost))
		}
	}
	s.Pods = config.Pods{
		RuntimeClassName: r.readForm(fields["runtimeClassName"], objectName, "a RuntimeClass's name"), NodeSelector: r.readNodeSelector(fields["nodeSelector"]),
		PriorityClassName: r.readForm(fields["priorityClassName"], objectName, "a PriorityClass's name"), Tolerations: r.readTolerations(fields["tolerations"]),
	}
	r.config.Sandbox = s
}

func (r *reader) readSize(node *source.Node) api.Size {
	size := def.Size{Memory: 2 << 30, MilliCPU: 1000, Disk: 10 << 30}
	workspace.ReadSize(node, &size, r.Problems)
	return api.Size{MemoryBytes: size.Memory, MilliCPU: size.MilliCPU, DiskBytes: size.Disk}
}

// Kubernetes would refuse other forms only when a run asks for its pod.
var (
	objectName = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$`)
	labelKey   = regexp.MustCompile(`^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$`)
	labelValue = regexp.MustCompile(`^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$`)
)

func (r *reader) readForm(node *source.Node, form *regexp.Regexp, what string) string {
	text, ok := r.Text(node)
	if ok && !form.MatchString(text) {
		r.Add(node.Pos, fmt.Sprintf("%.80q cannot be %s", text, what), "write it as kubectl shows it")
	}
	return text
}

func (r *reader) readNodeSelector(node *source.Node) map[string]string {
	labels := map[string]string{}
	for _, entry := range r.Entries(node) {
		if !labelKey.MatchString(entry.Key) {
			r.Add(entry.Pos, fmt.Sprintf("%.80q cannot be a label's key", entry.Key), "write it as kubectl shows it")
		}
		labels[entry.Key] = r.readForm(entry.Value, labelValue, "a label's value")
	}
	return labels
}

func (r *reader) readTolerations(node *source.Node) json.RawMessage {
	type toleration struct {
		Key      string `json:"key,omitempty"`
		Operator string `json:"operator,omitempty"`
		Value    string `json:"value,omitempty"`
		Effect   string `json:"effect,omitempty"`
		Seconds  *int64 `json:"tolerationSeconds,omitempty"`
	}
	var all []toleration
	for _, item := range r.List(node) {
		fields := r.Fields(item, "key", "operator", "value", "effect", "tolerationSeconds")
		t := toleration{Key: r.readForm(fields["key"], labelKey, "a taint's key"), Value: r.readForm(fields["value"], labelValue, "a taint's value")}
		t.Operator, _ = r.OneOf(fields["operator"], "operator", "Equal", "Exists")
		t.Effect, _ = r.OneOf(fields["effect"], "effect", "NoSchedule", "PreferNoSchedule", "NoExecute")
		if seconds, ok := r.Int(fields["tolerationSeconds"]); ok {
			t.Seconds = &seconds
		}
		switch {
		case fields["key"] == nil && t.Operator != "Exists":
			r.Add(item.Pos, "a toleration with no key needs operator: Exists", "")
		case t.Operator == "Exists" && t.Value != "":
			r.Add(fields["value"].Pos, "the operator Exists takes no value", "remove it, or use Equal")
		case t.Seconds != nil && t.Effect != "NoExecute":
			r.Add(fields["tolerationSeconds"].Pos, "tolerationSeconds needs effect: NoExecute", "")
		}
		all = append(all, t)
	}
	if all == nil {
		return nil
	}
	raw, _ := json.Marshal(all) // Strings and integers encode.
	return raw
}

// listImages lists the folders under images/ that have a Dockerfile, as images/<name>.
func listImages(root string) (images []string) {
	files, _ := fs.Glob(os.DirFS(root), ImagesDir+"/*/Dockerfile") // The pattern is sound.
	for _, file := range files {
		images = append(images, path.Dir(file))
	}
	return images
}
