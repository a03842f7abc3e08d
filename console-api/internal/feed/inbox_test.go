package feed_test

import (
	"context"
	"strconv"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
)

func (h *runhost) readInbox(_ context.Context, q api.InboxFeedQuery) (api.InboxFeed, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	answer := api.InboxFeed{Cursor: strconv.Itoa(len(h.changed))}
	if from, err := strconv.Atoi(q.Cursor); err == nil {
		answer.Changed = h.changed[from:]
	}
	return answer, nil
}

func TestAnInboxHearsOnlyOfItsOwnGates(t *testing.T) {
	w := newWorld(t, untimed)
	signer := holder(caller.Answer, "release")
	signer.May[caller.Answer].Items[0].Gates = []string{"signoff"}
	narrow, wide := w.get(api.FollowInbox.Path, signer), w.get(api.FollowInbox.Path, caller.Instance())
	changed := func(data string) string { return "event: changed\ndata: " + data + "\n" }
	narrow.expect(changed("{}"))
	wide.expect(changed("{}"))

	w.change(func() {
		w.changed = []api.InboxChange{
			{Workflow: "payroll"}, {Workflow: "payroll", Name: "signoff"}, {Workflow: "release", Name: "review"},
			{Workflow: "release", Name: "signoff"}, {Workflow: "release"},
		}
	})
	w.step()
	narrow.expect(changed(`{"workflow":"release","name":"signoff"}`), changed(`{"workflow":"release"}`))
	wide.expect(changed(`{"workflow":"payroll"}`))
}
