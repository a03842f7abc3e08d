package e2e

import (
	"bytes"
	"context"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"jr2.local/e2e/system"
)

// pages matches every page of the docs.
var pages = []string{"*.md", "*/*.md", "examples/*/README.md"}

// page is what a test can check of a Markdown file.
type page struct {
	blocks         []block
	links, anchors []string
}

// block is a fenced block. file is set by an info string such as "yaml file=jr2.yaml".
// cluster is set by "sh cluster", and sandbox by "sh sandbox".
type block struct {
	language, file, text string
	cluster, sandbox     bool
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

func readPage(t *testing.T, path string) (p page) {
	t.Helper()
	source := []byte(read(t, path))
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	check(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.FencedCodeBlock:
			b := block{language: string(node.Language(source)), text: string(node.Lines().Value(source))}
			if node.Info != nil {
				_, b.file, _ = strings.Cut(string(node.Info.Value(source)), " file=")
				b.cluster = string(node.Info.Value(source)) == "sh cluster"
				b.sandbox = string(node.Info.Value(source)) == "sh sandbox"
			}
			p.blocks = append(p.blocks, b)
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			title := notInAnchor.ReplaceAll(bytes.ToLower(node.Lines().Value(source)), nil)
			p.anchors = append(p.anchors, strings.ReplaceAll(string(title), " ", "-"))
		}
		return ast.WalkContinue, nil
	}))
	return p
}

func TestLinksInTheDocsResolve(t *testing.T) {
	t.Parallel()
	for _, name := range glob(t, pages...) {
		path := inRepository(t, name)
		for _, link := range readPage(t, path).links {
			to, err := url.Parse(link)
			if check(t, err); to.IsAbs() {
				continue
			}
			target := path
			if to.Path != "" {
				target = filepath.Join(filepath.Dir(path), to.Path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, link)
			} else if to.Fragment != "" && filepath.Ext(target) == ".md" && !slices.Contains(readPage(t, target).anchors, to.Fragment) {
				t.Errorf("%s links to %s, and no heading has that name", name, link)
			}
		}
	}
}

// A page's file blocks make one Instance, which must pass `jr2 check` and `jr2 test`. Its sh
// blocks then run there as one script, beside `jr2 dev`. An example's README runs in the example,
// and a page with no jr2.yaml or Workflow in a new Instance.
func TestExamplesInTheDocsRun(t *testing.T) {
	t.Parallel()
	for _, name := range glob(t, pages...) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files, script := examplesOf(t, readPage(t, inRepository(t, name)))
			if len(files) == 0 && script == "" {
				return
			}
			w := newWorld(t)
			switch {
			case strings.HasPrefix(name, "examples/"):
				check(t, w.Copy(inRepository(t, filepath.Dir(name))))
			case files["jr2.yaml"] == "" && !slices.ContainsFunc(slices.Collect(maps.Keys(files)), isWorkflow):
				w.jr2("init")
			}
			for file, text := range files {
				check(t, w.Write(file, text))
			}
			w.jr2("check")
			if scenarios, _ := filepath.Glob(w.Path("workflows/*.test.yaml")); len(scenarios) > 0 {
				w.jr2("test")
			}
			if script != "" {
				// No test may ask the providers and servers that a page names.
				w.aim(system.NewTarget()).up("--skip-provider-preflight")
				w.Env["JR2_URL"] = w.dev.URL
				w.bash(patient(t), script)
			}
		})
	}
}

func TestTheTrialInTheDocsRuns(t *testing.T) {
	t.Parallel()
	k := newWorld(t).onCluster("from-the-docs")
	k.jr2("init", "--name", k.namespace)
	k.add("jr2.yaml", "kubernetes: { patches: k8s }\n")
	check(t, k.Write("k8s/kustomization.yaml", quickRollouts))
	// The node takes its programs from Bin, whatever is pushed.
	k.smallKit("jr2")
	k.Env["PATH"], k.Env["JR2_BASE_IMAGE"] = k.Bin+":"+k.Env["PATH"], "scratch"
	k.Env["REGISTRY"], k.Env["NAME"] = newRegistry(t)+"/jr2", k.namespace
	for _, name := range glob(t, pages...) {
		for _, b := range readPage(t, inRepository(t, name)).blocks {
			if b.cluster {
				k.bash(k.unhurried(), b.text)
			}
		}
	}
	contains(t, k.kubectl("get", "pvc", "-o", "name"), "jr2-postgres")
}

func isWorkflow(file string) bool { return strings.HasPrefix(file, "workflows/") }

func examplesOf(t *testing.T, p page) (files map[string]string, script string) {
	files = map[string]string{}
	for _, b := range p.blocks {
		switch {
		case b.file != "":
			if _, again := files[b.file]; again || !filepath.IsLocal(b.file) {
				t.Fatalf("file=%s is given twice, or is outside the Instance", b.file)
			}
			files[b.file] = b.text
		case b.cluster: // TestTheTrialInTheDocsRuns has it.
		case b.language == "sh" && building.MatchString(b.text):
			checkMakeTargets(t, b.text)
		case b.language == "sh":
			if b.sandbox {
				needSandboxes(t)
			}
			script += b.text
		case slices.Contains([]string{"yaml", "yml", "bash", "shell", "console"}, b.language):
			t.Errorf("no test would run this block; mark it `sh` or `yaml file=NAME`:\n%s", b.text)
		}
	}
	return files, script
}

var (
	// building matches a block that only fetches and builds jr2, which a test cannot do to itself.
	building   = regexp.MustCompile(`\A((git clone|cd|(sudo )?make) .*\n)+\z`)
	makeTarget = regexp.MustCompile(`\bmake +([\w-]+)`)
)

func checkMakeTargets(t *testing.T, script string) {
	makefile := read(t, inRepository(t, "Makefile"))
	for _, call := range makeTarget.FindAllStringSubmatch(script, -1) {
		if !regexp.MustCompile(`(?m)^([\w-]+ )*` + call[1] + `( [\w-]+)*:`).MatchString(makefile) {
			t.Errorf("the Makefile has no target for `%s`", call[0])
		}
	}
}

// bash runs a script in the Instance, and then ends whatever that left in the background.
func (w *world) bash(ctx context.Context, script string) {
	w.t.Helper()
	cmd := w.Command(ctx, "bash", "-e", "-x", "-o", "pipefail", "-c", script)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := cmd.CombinedOutput()
	if cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It fails when nothing is left.
	}
	if err != nil {
		w.t.Fatalf("%v:\n%s", err, output)
	}
}
