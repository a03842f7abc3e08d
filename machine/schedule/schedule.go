// Package schedule reads the schedules of jr2.yaml, and works out their ticks.
package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // An image may have no zone files.

	"github.com/robfig/cron/v3"

	"jr2.local/machine/def"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// MaxSchedules bounds those of one Instance.
const MaxSchedules = 1000

// OverlapAllow starts a tick's run beside the last one's. A schedule also has the overlaps of concurrency.
const OverlapAllow = "allow"

// Schedule starts a run at each tick.
type Schedule struct {
	Name     string       `json:"name"`
	Workflow string       `json:"workflow"`
	Cron     string       `json:"cron"`
	Timezone string       `json:"timezone"`
	Overlap  string       `json:"overlap"`
	Input    value.Stored `json:"input,omitzero"`

	// Fields is what jr2.yaml has. It is not stored.
	Fields source.Fields `json:"-"`

	spec *cron.SpecSchedule
}

var (
	parser   = cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)
	nameForm = regexp.MustCompile(`^[a-z0-9][a-z0-9/-]{0,126}$`)
	someDay  = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
)

const cronHint = `write minute, hour, day, month and weekday (0 is Sunday), as in "30 6 * * mon-fri"`

// Read reads a mapping by name, or a list in which each is named after its Workflow unless it has a name.
func Read(n *source.Node, problems *source.Problems) (schedules []*Schedule) {
	var entries []source.Entry
	keys := []string{"workflow", "cron", "timezone", "input", "overlap"}
	if n != nil && n.Kind == source.List {
		keys = append(keys, "name")
		for _, item := range n.Items {
			name, _ := cmp.Or(item.Get("name"), item.Get("workflow")).Text()
			entries = append(entries, source.Entry{Key: name, Pos: item.Pos, Value: item})
		}
	} else {
		entries = problems.Entries(n)
	}
	if len(entries) > MaxSchedules {
		problems.Add(n.Pos, fmt.Sprintf("an Instance has at most %d schedules", MaxSchedules), "let one run dispatch many")
		return nil
	}
	taken := map[string]bool{}
	for _, entry := range entries {
		s := read(entry, keys, problems)
		switch {
		case s.Fields["workflow"] == nil:
			continue
		case taken[s.Name]:
			problems.Add(entry.Pos, fmt.Sprintf("two schedules are named %q", s.Name), "give each a name of its own")
		case !nameForm.MatchString(s.Name):
			problems.Add(entry.Pos, fmt.Sprintf("%.140q cannot be a schedule's name", s.Name), "use a-z, 0-9 and -")
		}
		taken[s.Name], schedules = true, append(schedules, s)
	}
	return schedules
}

func read(entry source.Entry, keys []string, problems *source.Problems) *Schedule {
	f := problems.Fields(entry.Value, keys...)
	problems.Require(entry.Value, f, "workflow", "cron")
	s := &Schedule{Name: entry.Key, Timezone: "UTC", Input: value.Stored{V: f["input"].Value()}, Fields: f}
	s.Workflow, _ = problems.Text(f["workflow"])
	s.Overlap, _ = problems.OneOf(f["overlap"], "overlap", def.OverlapSkip, def.OverlapQueue, def.OverlapCancel, OverlapAllow)
	s.Overlap = cmp.Or(s.Overlap, def.OverlapSkip)
	if zone, ok := problems.Text(f["timezone"]); ok {
		// Local would mean another zone on each machine.
		if _, err := time.LoadLocation(zone); err != nil || zone == "Local" || zone == "" {
			problems.Add(f["timezone"].Pos, fmt.Sprintf("unknown timezone %.80q", zone), "write an IANA name, such as Europe/Berlin")
		} else {
			s.Timezone = zone
		}
	}
	var ok bool
	if s.Cron, ok = problems.Text(f["cron"]); !ok {
		return s
	}
	if err := s.Compile(); err != nil {
		problems.Add(f["cron"].Pos, "not a cron line: "+err.Error(), cronHint)
	} else if s.Next(someDay).IsZero() {
		problems.Add(f["cron"].Pos, "this day never comes", cronHint)
	}
	return s
}

// Compile readies a Schedule that was stored.
func (s *Schedule) Compile() error {
	line := strings.TrimSpace(s.Cron)
	if strings.Contains(line, "TZ=") || strings.HasPrefix(line, "@every") {
		return fmt.Errorf("%.80q has a zone or an interval", line)
	}
	parsed, err := parser.Parse(line)
	if err != nil {
		return err
	}
	s.spec = parsed.(*cron.SpecSchedule)
	if min(s.spec.Second, s.spec.Minute, s.spec.Hour, s.spec.Dom, s.spec.Month, s.spec.Dow) == 0 {
		return errors.New("a field is empty")
	}
	s.spec.Location, err = time.LoadLocation(s.Timezone)
	return err
}

// Line is what decides its ticks.
func (s *Schedule) Line() string { return s.Cron + " " + s.Timezone }

// Starter gives run.startedBy for the run of a tick.
func (s *Schedule) Starter(tick time.Time) map[string]any {
	return map[string]any{"kind": "jr2", "why": "schedule", "via": "schedule", "name": s.Name, "tick": tick.UTC().Format(time.RFC3339)}
}
