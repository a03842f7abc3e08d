package assembly

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"jr2.local/machine"
	"jr2.local/machine/chart"
	"jr2.local/machine/def"
	"jr2.local/machine/load"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// chartSuffix ends the name of a Chart file, before its extension.
const chartSuffix = ".chart"

// compact gives a Chart file's text as its hash is made of it. One that is no JSON stays as it is, for admission to refuse.
func compact(data []byte) string {
	text, _ := source.DecodeText("", data, new(source.Problems))
	if v, err := value.DecodeExact([]byte(text)); err == nil {
		return value.JSON(v)
	}
	return text
}

func (a *Assembly) checkCharts(files map[string][]byte, problems *source.Problems) {
	sound := !problems.HasErrors()
	for file, data := range files {
		name, isChart := strings.CutSuffix(load.Name(file), chartSuffix)
		if !isChart {
			continue
		}
		switch m := a.Workflows[def.Wrapper(name)]; {
		case path.Ext(file) != ".json" || !strings.Contains(name, "/") || !load.WorkflowForm.MatchString(name):
			problems.Add(source.Start(file), "this cannot be the path of a Chart", "write workflows/<wrapper>/<name>.chart.json, with a-z, 0-9 and - in the names")
		case !load.CheckStart(m, name, slices.Collect(maps.Keys(a.Workflows)), a.Charts, source.Start(file), problems) || !sound:
		default:
			root := source.Parse(file, data, problems)
			if _, found := load.Door(m).(*chart.Body).Check(a.Charts[name]); root != nil {
				for _, problem := range found {
					problems.Add(root.Descend(problem.Keys).Pos, problem.Text, "")
				}
			}
		}
	}
}

func (a *Assembly) checkSchedules(problems *source.Problems) {
	for _, s := range a.Schedules {
		m, named := a.Workflows[def.Wrapper(s.Workflow)], s.Fields["workflow"]
		if !load.CheckStart(m, s.Workflow, slices.Collect(maps.Keys(a.Workflows)), a.Charts, named.Pos, problems) {
			continue
		}
		input, err := WithChart(s.Workflow, s.Input.V, a.Charts[s.Workflow])
		if err == nil {
			_, err = machine.ParseInput(m, input)
		}
		if fields, _ := s.Input.V.(map[string]any); err == nil && load.Door(m) != nil && fields[load.ChartField] != nil {
			if _, report := load.Door(m).Admit(fields[load.ChartField]); report != nil {
				err = errors.New(report[0])
			}
		}
		if err != nil {
			problems.Add(cmp.Or(s.Fields["input"], named).Pos, fmt.Sprintf("%s would refuse this start: %v", s.Workflow, err), "mend the schedule's input")
		}
	}
}

// WithChart gives the input of a start. That of a named Chart gets its text, and may bring no other.
func WithChart(workflow string, input any, text string) (any, error) {
	if def.Wrapper(workflow) == workflow {
		return input, nil
	}
	given, isObject := input.(map[string]any)
	if _, own := given[load.ChartField]; own || !isObject && input != nil {
		return nil, errors.New("the input of a named Chart is an object without " + load.ChartField)
	}
	fields := map[string]any{load.ChartField: text}
	maps.Copy(fields, given)
	return fields, nil
}
