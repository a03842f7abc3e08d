package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jr2.local/kit/api"
)

// Chain is the runs that lie between a dispatched run and its first Caller.
type Chain struct {
	// Through names each, the nearest first.
	Through []api.Starter
	// Cut says why the last of them could not be read. Else First is what started that.
	Cut   string
	First api.Starter
	// Foreign is set if First did so for a run of another Instance, and Hook if a delivery brought a Pool the work.
	Foreign *api.DispatchedBy
	Hook    *api.Arrival
}

// Chain writes who began a chain of runs. It writes nothing for a run that no other dispatched.
func (p *Printer) Chain(c Chain) {
	if len(c.Through) == 0 && c.Foreign == nil {
		return
	}
	first := plain(starter(c.First))
	switch {
	case c.Hook != nil:
		first = plain(fmt.Sprintf("Hook %s, with the delivery %s", c.Hook.Name, c.Hook.Delivery))
	case c.Cut != "":
		first = yellow("unknown, since " + c.Cut)
	case c.Foreign != nil:
		first.text += fmt.Sprintf(", which names run %s of the Instance %s", c.Foreign.Run, c.Foreign.Instance)
	}
	p.field("Chain", plain("started by: "), first)
	for _, by := range slices.Backward(c.Through) {
		p.field("", faint(fmt.Sprintf("through run %s of %s, slot %s", by.Run, by.Name, by.Slot)))
	}
}

func starter(s api.Starter) string {
	if s.Kind == api.ByRun {
		return fmt.Sprintf("run %s of %s", s.Run, s.Name)
	}
	return who(s.Record)
}

// family writes a run's Pools, Charts and dispatches.
func (p *Printer) family(run api.RunStatus) {
	if run.ResumedBy != nil {
		p.field("Resumed", plain("by "+who(*run.ResumedBy)))
	}
	if run.HandedOverTo != "" {
		p.field("Next", plain("handed over to run "+run.HandedOverTo))
	}
	for _, pool := range run.Pools {
		p.field("Pool", bold(cmp.Or(pool.Pool, run.Workflow)),
			plain(fmt.Sprintf(" %d of %d active, %d held, %d ended, %d failed", len(pool.Active), pool.Cap, pool.Held, pool.Ended, pool.Failed)))
		if pool.Refused > 0 {
			p.field("", yellow(count(pool.Refused, "item")+" got no run: "+clip(pool.Refusal, 2*lineWidth)))
		}
		if pool.Trouble != "" {
			p.field("", yellow("its last read failed: "+clip(pool.Trouble, 2*lineWidth)))
		}
	}
	for _, body := range slices.Sorted(maps.Keys(run.ChartHashes)) {
		p.field("Chart", plain(run.ChartHashes[body]), faint(" in "+body))
	}
	const shown = 10
	for _, d := range run.Dispatched[max(0, len(run.Dispatched)-shown):] {
		p.field("Dispatch", plain(d.Run), faint(strings.TrimSuffix(" by "+d.Slot+" at "+d.Target, " at ")))
	}
}

// starts writes an Instance's standing Pools and schedules.
func (p *Printer) starts(a api.Assemblies) {
	for _, s := range a.Standing {
		state := cyan(s.State)
		if s.State != api.PoolLive {
			state = yellow(strings.TrimSuffix(s.State+" by "+s.Why, " by "))
		}
		p.field("Standing", bold(s.Workflow+" "), state, plain(fmt.Sprintf(", %d held", s.Held)), faint(" "+s.Run))
	}
	for _, s := range a.Schedules {
		last := faint("")
		if s.Last != "" {
			last = faint(fmt.Sprintf("; the last tick was %s, and %d were missed", s.Last, s.Missed))
		}
		p.field("Schedule", bold(s.Name), plain(fmt.Sprintf(" starts %s at %s (%s %s)", s.Workflow, moment(s.Next), s.Cron, s.Timezone)), last)
	}
}
