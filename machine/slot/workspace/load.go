package workspace

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/load"
	"jr2.local/machine/slot/command"
	"jr2.local/machine/source"
)

// Limits of one Workspace.
const (
	MaxRepos = 32
	MaxHeld  = 64
)

// repoName is usable as a folder's name, in a URL, and after a dot in CEL unless it has a dash.
var repoName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,62}$`)

type loader struct {
	*load.Env
	*def.Workspace
	slot *sandboxSlot
}

// Load is the [load.Loader]'s Workspace.
func Load(n *source.Node, env *load.Env) {
	l := loader{env, env.Machine.Workspace, &sandboxSlot{pos: n.Pos}}
	l.Sandbox = l.slot
	f := l.Problems.Fields(n, "repos", "resources", "image", "user", "secrets")
	l.repos(f["repos"])
	l.Image, l.User = l.image("image", f["image"]), l.image("user", f["user"])
	for _, resources := range append([]*source.Node{f["resources"]}, l.Composed("resources")...) {
		ReadSize(resources, &l.Size, l.Problems)
	}
	l.held(f["secrets"])
	l.Last(func() {
		l.slot.key = keyOf(l.Machine)
		l.Key = l.slot.key
		l.check()
	})
}

// repos reads the Repo Slots. A composer may bind any of them anew, and names them only in place of the word open.
func (l loader) repos(n *source.Node) {
	l.OpenRepos = load.IsOpen(n)
	layers := append([]*source.Node{n}, l.Composed("repos")...)
	for len(layers) > 1 && load.IsOpen(layers[0]) {
		layers = layers[1:]
	}
	if n = layers[0]; load.IsOpen(n) {
		l.LeaveOpen(n, load.OpenRepo("SLOT"))
		return
	}
	switch entries := len(n.Keys()); {
	case n != nil && n.Kind != source.Mapping && !n.IsNull():
		l.Problems.Expected(n, "a mapping", "give each repository a slot, as in {app: URL}")
		return
	case n != nil && entries == 0:
		l.Problems.Add(n.Pos, "repos names no Repo Slot", "name one, or remove repos for a Workspace with only /work")
	case entries > MaxRepos:
		l.Rules.Add(n.Pos, fmt.Sprintf("a Workspace has at most %d Repo Slots", MaxRepos), "keep those that its code reads")
	}
	for _, layer := range layers[1:] {
		for _, entry := range l.Problems.Entries(layer) {
			if n.Get(entry.Key) == nil {
				l.Problems.Add(entry.Pos, fmt.Sprintf("%s has no Repo Slot %q", l.Machine.Name, entry.Key), cmp.Or(source.Suggest(entry.Key, n.Keys()), "customize adds no part"))
			}
		}
	}
	for _, entry := range l.Problems.Entries(n) {
		if !repoName.MatchString(entry.Key) {
			l.Problems.Add(entry.Pos, fmt.Sprintf("%.140q cannot be a Repo Slot's name", entry.Key), "use up to 63 of A-Z, a-z, 0-9, _ and -, a letter first")
		}
		for _, layer := range layers[1:] {
			entry.Value = cmp.Or(layer.Get(entry.Key), entry.Value)
		}
		b := l.binding(entry.Key, entry.Value)
		l.slot.repos = append(l.slot.repos, b)
		l.Repos = append(l.Repos, def.RepoSlot{Name: b.slot, PerRun: len(b.url.Exprs())+len(b.ref.Exprs()) > 0})
	}
}

func (l loader) binding(slot string, n *source.Node) binding {
	b, f := binding{slot: slot, pos: n.Pos}, source.Fields{"url": n}
	if n.Kind == source.Mapping {
		f = l.Problems.Fields(n, "url", "ref")
		l.Problems.Require(n, f, "url")
	}
	if load.IsOpen(f["url"]) {
		l.LeaveOpen(f["url"], load.OpenRepo(slot))
		return b
	}
	if b.url, b.ref = l.template(f["url"]), l.template(f["ref"]); b.url != nil {
		b.pos = f["url"].Pos
	}
	if ref := fixed(b.ref); strings.HasPrefix(ref, "-") || strings.Contains(ref, "..") || strings.ContainsAny(ref, " ~^:?*[\\") || strings.ContainsFunc(ref, unicode.IsControl) {
		l.Rules.Add(f["ref"].Pos, fmt.Sprintf("%.140q cannot be a ref", ref), "name a branch, a tag or a commit")
	}
	return b
}

func (l loader) template(n *source.Node) *expr.Template {
	text, ok := l.Problems.Text(n)
	if !ok {
		return nil
	}
	if text == "" || len(text) > MaxBinding {
		l.Rules.Add(n.Pos, fmt.Sprintf("this must have 1 to %d bytes", MaxBinding), "write it like https://example.com/team/app.git, or main")
	}
	t := expr.CompileTemplate(n, l.Problems)
	l.Check(t, load.Scope(l.Machine.Input.Type()), expr.String)
	return t
}

// image reads that of the Sandbox or of the User Container. The outermost composer's wins.
func (l loader) image(key string, n *source.Node) string {
	for _, given := range l.Composed(key) {
		n = given
	}
	if load.IsOpen(n) {
		l.LeaveOpen(n, load.OpenImage(key))
		return ""
	}
	image := l.Literal(n, "an image is the same in every run")
	if _, isText := n.Text(); isText && !n.HasPlaceholder() && image == "" {
		l.Rules.Add(n.Pos, "an image cannot be empty", "write a reference such as docker.io/library/golang:1")
	}
	return image
}

func (l loader) held(n *source.Node) {
	for i, item := range l.Problems.List(n) {
		if i == MaxHeld {
			l.Rules.Add(item.Pos, fmt.Sprintf("a Workspace has at most %d Held secrets", MaxHeld), "keep those that its code spends")
		}
		if load.IsOpen(item) {
			l.Problems.Add(item.Pos, "a Held secret cannot be Open, since its name is a variable's", "write the name that the Workspace's code reads")
			continue
		}
		known := len(*l.Rules)
		name := l.Secret(item)
		switch why := command.VariableFault(name, true); {
		case len(*l.Rules) > known || name == "":
		case why != "":
			l.Rules.Add(item.Pos, "Workspace code gets a Held secret as a variable, and "+why, "give the secret another name")
		case slices.Contains(l.Held, name):
			l.Rules.Add(item.Pos, fmt.Sprintf("the secret %q is named twice", name), "remove one")
		}
		l.Held = append(l.Held, name)
	}
}
