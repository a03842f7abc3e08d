package machine

import (
	"fmt"
	"slices"
	"time"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/slot"
	"jr2.local/machine/value"
)

// ListLasts is how long a Pool takes items from one read before a free slot makes it read again.
const ListLasts = 10 * time.Second

// readPauses follow the failed reads in a row. After one more, a finite Pool with nothing else to do fails.
var readPauses = []time.Duration{time.Second, 4 * time.Second, 16 * time.Second}

func (p *poolState) wake() { p.Stale, p.ReadAt = true, 0 }

func (a *actor) reading() bool {
	return slices.ContainsFunc(a.calls, func(c *call) bool { return c.invoke == a.m.Pool.Read })
}

// tend asks a Pool's Source if it is time to, and reports whether that takes a read.
func (a *actor) tend() (reads bool, err error) {
	if !a.pooling() || a.reading() {
		return false, nil
	}
	source, p := a.m.Pool, &a.pool
	if !source.Standing && p.Misses > len(readPauses) && !p.Stocked && a.room() == int(p.Cap) {
		return false, &slot.Failure{Reason: "the Source cannot be read: " + p.Trouble}
	}
	outdated := source.Items != nil && a.now.Sub(time.UnixMicro(p.ReadAt)) >= ListLasts
	if !p.Stale || !source.Asks() || a.room() < 1 || p.Stocked && !outdated {
		return false, nil
	}
	if p.Stale = false; source.Read == nil {
		return false, a.pull(a.sourceVars(nil))
	}
	input, err := evalIn(a.sourceVars(nil), "the read's input", source.Read.Input)
	a.timers, a.calls = nil, append(a.calls, &call{owner: a, invoke: source.Read, input: OrEmpty(input, source.Read.Slot.Input())})
	return true, err
}

func (a *actor) sourceVars(output any) expr.Vars {
	active := []any{}
	for _, id := range a.activeItems() {
		active = append(active, id)
	}
	settled, _ := a.pool.Settled.V.([]any)
	return expr.With(a, expr.Map{"active": active, "settled": append([]any{}, settled...), "output": output})
}

func (a *actor) endRead(output any) {
	source, p := a.m.Pool, &a.pool
	fields, _ := output.(map[string]any)
	trouble := source.Read.Slot.(slot.Source).Trouble(fields)
	if ask := a.list; trouble == "" {
		if source.Next != nil {
			ask = a.pull
		}
		if err := ask(a.sourceVars(output)); err != nil {
			trouble = err.Error()
		}
	}
	pause := source.Poll.Fixed
	if p.Trouble = fmt.Sprintf("%.500s", trouble); trouble == "" {
		p.Misses, p.ReadAt = 0, a.now.UnixMicro()
	} else {
		pause = readPauses[min(p.Misses, len(readPauses)-1)]
		p.Misses, p.Stale = p.Misses+1, false
	}
	if pause > 0 {
		a.setTimer(source.Worker.State, source.Poll, pause)
	}
}

func (a *actor) list(vars expr.Vars) error {
	source := a.m.Pool
	given, err := evalIn(vars, "the list of items", source.Items)
	if err != nil {
		return err
	}
	values, ok := given.([]any)
	if !ok {
		return fmt.Errorf("%s: items must be a list, and is %.100s", source.Items.Node().Pos, value.JSON(given))
	}
	var items []def.Item
	byID := map[string]any{}
	for _, v := range values {
		item, err := source.Identify(v, a)
		if err != nil {
			return fmt.Errorf("%s: %w", source.Items.Node().Pos, err)
		}
		if first, known := byID[item.ID]; !known {
			byID[item.ID], items = item.Value, append(items, item)
		} else if source.Read == nil && !value.Equal(first, item.Value) {
			// Nothing would bring the second one again.
			return fmt.Errorf("%s: two different items have the id %q", source.Items.Node().Pos, item.ID)
		}
	}
	a.note(Listed, items...)
	a.pool.Stocked = true
	return a.countOpen(vars)
}

func (a *actor) pull(vars expr.Vars) error {
	source := a.m.Pool
	given, err := evalIn(vars, "the item", source.Next)
	if err != nil {
		return err
	}
	if given != nil {
		item, err := source.Identify(given, a)
		if err != nil {
			return fmt.Errorf("%s: %w", source.Next.Node().Pos, err)
		}
		a.note(Found, item)
		a.pool.Stocked = true
	}
	return a.countOpen(vars)
}

func (a *actor) countOpen(vars expr.Vars) error {
	open, err := a.m.Pool.Open.Eval(vars)
	a.pool.Open, _ = expr.Int.Conform(open).(int64)
	return err
}
