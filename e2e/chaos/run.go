package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/gittest"
	"jr2.local/kit/modeltest"
)

const (
	// Where a storm proved too little, up to extraStorms follow, each of extraStorm.
	extraStorms = 8
	extraStorm  = 20 * time.Second
	// shown bounds the violations of one promise that an error lists.
	shown = 5
)

// Options say how long and how hard to try.
type Options struct {
	// Seed decides the schedule of faults, and each story's choices.
	Seed uint64
	// The storm lasts for at least Duration, and until Faults have happened.
	Duration time.Duration
	Faults   int
	// Gap is the mean time from one fault to the next. They last longer, and so overlap.
	Gap time.Duration
	// Rate is how many runs start each second.
	Rate int
	// Patience is how long requests and runs may stand still once the faults have stopped.
	Patience time.Duration
	// Log gets the progress and the counts.
	Log io.Writer
}

// Run puts a cluster through a rolling restart and then a storm of faults. It fails if a promise was
// broken or too little happened, and then keeps the History and the logs in a folder that it names.
func Run(ctx context.Context, options Options) error {
	return options.withSession(ctx, nil, func(s *session) error {
		s.say("seed %d: a rolling restart", s.Seed)
		if err := s.rollingWindow(ctx); err != nil {
			return err
		}
		h, err := s.storms(ctx, func(h *History) bool { return len(Check(h)) > 0 || !slices.ContainsFunc(Weigh(h), Count.short) })
		if err != nil {
			return err
		}
		return Judge(s.Log, h)
	})
}

func (o Options) withSession(ctx context.Context, programs map[string]string, use func(*session) error) error {
	if o.Gap <= 0 || o.Rate <= 0 || o.Rate > 10_000 {
		return errors.New("the gap must be above zero, and the rate from 1 to 10000")
	}
	in, err := system.NewInstance()
	if err != nil {
		return err
	}
	git, err := gittest.Start(gittest.Options{Token: gitToken})
	if err != nil {
		return errors.Join(err, in.Remove())
	}
	defer git.Close()
	model := httptest.NewServer(modeltest.Handler(script))
	defer model.Close()
	s := &session{Options: o, cluster: &cluster{Instance: in, programs: programs, confines: system.CanConfine() == nil}}
	s.history.Seed, s.history.Confines, s.repo = o.Seed, s.confines, git.Repo("app", gittest.Files{"lines": ""})
	target := httptest.NewServer(s.target())
	outside := []string{"git.invalid", strings.TrimPrefix(git.URL, "http://"), "http://model.invalid", model.URL}
	if err = s.start(ctx, target.Listener.Addr().String(), outside); err == nil {
		err = use(s)
	}
	err = errors.Join(err, s.stop())
	target.Close()
	if err == nil || ctx.Err() != nil {
		return errors.Join(err, in.Remove())
	}
	data, saveErr := json.Marshal(s.snapshot())
	saveErr = errors.Join(saveErr, os.WriteFile(in.Path("history.json"), data, 0o600))
	return errors.Join(err, saveErr, fmt.Errorf("seed %d: history.json and the logs are in %s", o.Seed, in.Dir))
}

// script is the model of every Agent. Only the coder has Working tools.
func script(ctx context.Context, r modeltest.Request) modeltest.Answer {
	if slices.Contains(r.Tools, "bash") {
		return coder(ctx, r)
	}
	return clerk(ctx, r)
}

func (s *session) say(format string, args ...any) {
	_, _ = fmt.Fprintf(s.Log, "%s %s\n", time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// rollingWindow rolls again where a slow machine got too little done meanwhile.
func (s *session) rollingWindow(ctx context.Context) error {
	for range 1 + extraStorms {
		if err := s.underLoad(ctx, true, s.roll); err != nil {
			return err
		}
		if h := s.snapshot(); len(Check(h)) > 0 || !slices.ContainsFunc(newIndex(h).weighRolling(), Count.short) {
			break
		}
	}
	return nil
}

// storms runs the storm, and shorter ones after it until there has been enough.
func (s *session) storms(ctx context.Context, enough func(*History) bool) (h *History, _ error) {
	if err := s.interpose(ctx); err != nil {
		return nil, err
	}
	s.schedule = newSchedule(s.Seed, s.Gap, s.labels())
	least := s.Duration
	for range 1 + extraStorms {
		s.say("a storm of at least %s, and until %d faults", least, s.Faults)
		err := s.underLoad(ctx, false, func(ctx context.Context) error {
			defer func() { s.say("the faults have stopped, after %d", s.struck.Load()) }()
			return s.storm(ctx, least, s.Faults)
		})
		if h, least = s.snapshot(), extraStorm; err != nil || enough(h) {
			return h, err
		}
	}
	return h, nil
}

func (c Count) short() bool { return c.Seen < c.Least }

// Judge prints what happened in a History. It fails if that broke a promise, or is too little.
func Judge(w io.Writer, h *History) error {
	var problems []error
	broken := map[Promise]int{}
	for _, v := range Check(h) {
		if broken[v.Promise]++; broken[v.Promise] <= shown {
			problems = append(problems, fmt.Errorf("broken: %s", v))
		}
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	row := func(n int, what string) { _, _ = fmt.Fprintf(table, "%d\t  %s\n", n, what) } // Flush has the error.
	row(len(h.Runs), "runs")
	row(len(h.Ops), "requests")
	row(count(h.Faults, func(f Fault) bool { return f.Hits > 0 }), "faults")
	for _, c := range Weigh(h) {
		if row(c.Seen, c.What); c.short() {
			problems = append(problems, fmt.Errorf("too little to prove anything: %s: %d, of at least %d", c.What, c.Seen, c.Least))
		}
	}
	for _, promise := range Promises() {
		row(broken[promise], "violations of: "+string(promise))
	}
	return errors.Join(append(problems, table.Flush())...)
}
