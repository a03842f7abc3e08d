package e2e

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"jr2.local/e2e/system"
)

var (
	selectorPattern = regexp.MustCompile(`\b((?:jr2|go|process)_\w+)(?:\{([^}]*)\})?`)
	matcherPattern  = regexp.MustCompile(`(\w+)(=~|!=|!~|=)"([^"]*)"`)
	// labelsPattern finds the labels that a query groups by, or that a legend or a summary shows.
	labelsPattern = regexp.MustCompile(`\bby \(([^)]*)\)|\{\{ ?(?:\$labels\.)?(\w+) ?\}\}`)
	samplePattern = regexp.MustCompile(`(?m)^(\w+)(?:\{(.*)\})? \S+$`)
)

// targetLabels are those that Prometheus adds as it scrapes.
var targetLabels = []string{"job", "instance", "namespace"}

// metrics has the labels of each series, by metric.
type metrics map[string][]map[string]string

func (w *world) scrape() metrics {
	found := metrics{}
	for _, p := range w.processes() {
		if p.Internal == "" {
			continue
		}
		for _, sample := range samplePattern.FindAllStringSubmatch(w.do(system.Client{URL: "http://" + p.Internal}, "GET", "/metrics", "").Body, -1) {
			labels := map[string]string{}
			for _, label := range matcherPattern.FindAllStringSubmatch(sample[2], -1) {
				labels[label[1]] = label[3]
			}
			found[sample[1]] = append(found[sample[1]], labels)
		}
	}
	return found
}

// serve fails unless there is a series for each metric, label and value that a query and its caption name.
func (m metrics) serve(query, caption string) error {
	var selected []map[string]string
	for _, selector := range selectorPattern.FindAllStringSubmatch(query, -1) {
		series := m[selector[1]]
		if len(series) == 0 {
			return fmt.Errorf("no service has the metric %s", selector[1])
		}
		selected = append(selected, series...)
		for _, matcher := range matcherPattern.FindAllStringSubmatch(selector[2], -1) {
			values := []string{matcher[3]}
			if !strings.Contains(matcher[3], "(") {
				values = strings.Split(matcher[3], "|")
			}
			for _, value := range values {
				if !hasLabel(series, matcher[1], value) {
					return fmt.Errorf("%s has no series with %s=%q", selector[1], matcher[1], value)
				}
			}
		}
	}
	if len(selected) == 0 {
		return fmt.Errorf("%q names no metric", query)
	}
	for _, names := range labelsPattern.FindAllStringSubmatch(query+caption, -1) {
		for name := range strings.SplitSeq(names[1]+names[2], ", ") {
			if !hasLabel(selected, name, ".+") {
				return fmt.Errorf("no metric in %q has the label %s", query, name)
			}
		}
	}
	return nil
}

func hasLabel(series []map[string]string, name, pattern string) bool {
	value := regexp.MustCompile("^(?:" + pattern + ")$")
	return slices.Contains(targetLabels, name) || slices.ContainsFunc(series, func(labels map[string]string) bool { return value.MatchString(labels[name]) })
}

func TestTheAlertsAndTheDashboardNameRealMetrics(t *testing.T) {
	t.Parallel()
	var alerts struct {
		Groups []struct {
			Rules []struct {
				Alert, Expr string
				Annotations struct{ Summary string }
			}
		}
	}
	check(t, yaml.Unmarshal([]byte(read(t, inRepository(t, "deploy/prometheus/alerts.yaml"))), &alerts))
	dashboard := decode[struct {
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}](t, read(t, inRepository(t, "deploy/grafana/dashboard.json")))
	if len(alerts.Groups[0].Rules) == 0 || len(dashboard.Panels[1].Targets) == 0 {
		t.Fatal("found no alert, or no query in the dashboard")
	}

	// An alert's series must be there before anything has happened, so this System is a new one.
	w := copyOf(t, basic).up()
	fresh := w.scrape()
	for _, rule := range alerts.Groups[0].Rules {
		if err := fresh.serve(rule.Expr, rule.Annotations.Summary); err != nil {
			t.Errorf("%s: %v", rule.Alert, err)
		}
		contains(t, read(t, inRepository(t, "docs/monitoring.md")), "| `"+rule.Alert+"` |")
		contains(t, read(t, inRepository(t, "deploy/prometheus/alerts_test.yaml")), `alertname="`+rule.Alert+`"`)
	}
	for _, wrong := range []string{"jr2_effects_lost_total", `jr2_work_held{kind=~"timer|clock"}`, "sum by (hook) (jr2_work_held)"} {
		if fresh.serve(wrong, "") == nil {
			t.Errorf("%s passes for real", wrong)
		}
	}

	w.done(w.call(rand.Text()))
	w.await(func() error {
		used := w.scrape()
		for _, panel := range dashboard.Panels {
			for _, target := range panel.Targets {
				if err := used.serve(target.Expr, target.LegendFormat); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func TestEachAlertFiresOnItsFault(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("Prometheus's promtool is not on PATH")
	}
	output, err := exec.CommandContext(t.Context(), "promtool", "test", "rules", inRepository(t, "deploy/prometheus/alerts_test.yaml")).CombinedOutput()
	if err != nil {
		t.Errorf("promtool: %v\n%s", err, output)
	}
}
