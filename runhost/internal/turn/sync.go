package turn

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/grant"
	"jr2.local/machine/slot/agent"
	"jr2.local/runhost/internal/audit"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

const (
	// maxLog bounds what people can read of one conversation. The Turn itself goes on past it.
	maxLog  = 8 << 20
	kindCut = "cut"
)

func (h *Host) sync(ctx context.Context, sync api.TurnSync) (surface api.Surface, err error) {
	var t held
	err = store.Retry(ctx, func(bool) error {
		if t, err = h.hold(ctx, sync.Lease); err != nil {
			return err
		}
		return h.append(ctx, &t, sync)
	})
	if err != nil {
		return surface, err
	}
	if surface, err = h.surface(ctx, t); err != nil {
		return surface, err
	}
	if surface.Grants, err = h.grantCalls(ctx, t, sync.Entries); err != nil || !sync.Load {
		return surface, err
	}
	rows, err := h.Store.LoadEntries(ctx, t.Conversation)
	for _, row := range rows {
		surface.Loaded = append(surface.Loaded, api.Entry{Seq: row.Seq, Turn: row.Turn, State: row.State})
	}
	return surface, err
}

// append commits what is new in a sync, and brings t up to date with it.
func (h *Host) append(ctx context.Context, t *held, sync api.TurnSync) error {
	advance := db.AdvanceTurnParams{
		Turn: t.inv.ID, Lease: t.lease.Number, RunID: t.run.ID, Conversation: t.Conversation, Agent: t.Agent,
		Heard: sync.Heard, KeepFrom: sync.KeepFrom, WasSeq: t.LastSeq,
	}
	entries := db.InsertEntriesParams{Conversation: t.Conversation, Turn: t.inv.ID, At: h.Store.Now()}
	var change store.Change
	for _, entry := range sync.Entries {
		if entry.Seq <= advance.WasSeq {
			continue
		}
		if t.LastSeq++; entry.Seq != t.LastSeq {
			return api.Errorf(http.StatusBadRequest, "entry %d does not follow entry %d", entry.Seq, t.LastSeq-1)
		}
		if entry.Seq < sync.KeepFrom {
			entry.State = nil
		}
		h.bound(t, &entry)
		entries.Seq, entries.Kind = append(entries.Seq, entry.Seq), append(entries.Kind, entry.Kind)
		entries.Text, entries.State = append(entries.Text, []byte(entry.Text)), append(entries.State, store.Blob(entry.State))
		entries.Call = append(entries.Call, t.callName(entry.Call))
		advance.Added += int64(len(entry.Text) + len(entry.State))
		advance.Input, advance.Output, advance.Cached = advance.Input+entry.Used.Input, advance.Output+entry.Used.Output, advance.Cached+entry.Used.Cached
		if _, allowed := t.server(entry.Call); allowed {
			change.Audit = append(change.Audit, audit.Row(h.callEntry(*t, entry.Call)))
		}
	}
	if len(entries.Seq)+len(sync.Heard) == 0 && sync.KeepFrom == 0 {
		return nil
	}
	advance.LastSeq, advance.LogBytes, advance.Cut = t.LastSeq, t.LogBytes, t.Cut
	t.Input, t.Output, t.Cached = t.Input+advance.Input, t.Output+advance.Output, t.Cached+advance.Cached

	change.Add(store.Statement((*db.Queries).AdvanceTurn, advance))
	change.Add(store.Statement((*db.Queries).InsertEntries, entries))
	change.Alone = advance.Added > store.Large
	defer h.Wake(t.run.Workflow, t.run.ID)
	return h.Store.Commit(ctx, change)
}

// bound keeps the beginning of a conversation's log, and marks once where the rest is left out.
func (h *Host) bound(t *held, entry *api.Entry) {
	switch {
	case t.Cut || entry.Kind == "":
		entry.Kind, entry.Text = "", ""
	case h.full.Load():
		t.Cut, entry.Kind, entry.Text = true, kindCut, "the rest is not kept: conversations have used up runs.volume"
	case t.LogBytes+int64(len(entry.Text)) > maxLog:
		t.Cut, entry.Kind, entry.Text = true, kindCut, fmt.Sprintf("the rest is not kept: a conversation's log has at most %d MiB", maxLog>>20)
	}
	t.LogBytes += int64(len(entry.Text))
}

func (h *Host) surface(ctx context.Context, t held) (api.Surface, error) {
	run := t.run
	surface := api.Surface{
		Version: run.Version, LastSeq: t.LastSeq, Used: api.Tokens{Input: t.Input, Output: t.Output, Cached: t.Cached},
		Allowed:     agent.Allowed(run.Machine, run.Info, run.State, t.inv, h.Store.Now()),
		Outstanding: slices.ContainsFunc(agent.Held(run.Machine, run.State), func(hold agent.Hold) bool { return hold.Turn == t.inv.ID }),
	}
	rows, err := h.Store.HeldMessages(ctx, db.HeldMessagesParams{RunID: run.ID, Conversation: t.Conversation, Agent: t.Agent})
	for _, row := range rows {
		// A step may have committed since the run was read. Its messages come with its Allowed picks.
		if row.ID >= step.MessageID(run.Version, 0) {
			break
		}
		var message api.Message
		if err := json.Unmarshal(row.Body, &message); err != nil {
			return surface, fmt.Errorf("read message %s of run %s: %w", row.ID, run.ID, err)
		}
		surface.Messages = append(surface.Messages, message)
	}
	return surface, err
}

// server returns the Agent's entry for a call's server, if its allowlist has the tool.
func (t held) server(call *api.ToolCall) (agent.Server, bool) {
	for _, server := range t.MCP {
		if call != nil && server.Name == call.Server && grant.Allows(server.Tools, call.Tool) {
			return server, true
		}
	}
	return agent.Server{}, false
}

// callName is the same only for the same call, to the same boot, under the same lease.
func (t held) callName(call *api.ToolCall) string {
	if call == nil {
		return ""
	}
	arguments, _ := grant.Digest(call.Arguments) // They came as JSON.
	return step.KeyOf(fmt.Sprint(t.lease.Number), call.Boot, call.Server, call.Tool, arguments).ID.String()
}

func (h *Host) callEntry(t held, call *api.ToolCall) api.AuditEntry {
	return api.AuditEntry{
		Act: api.ActTool, At: h.Store.Now(), Caller: caller.Record{Via: "agent", Name: t.run.Workflow + "/" + t.Agent},
		Workflow: t.run.Workflow, RunID: t.run.Info.ID, Assembly: t.run.Assembly,
		Agent: t.Agent, Server: call.Server, Tool: call.Tool, Payload: call.Arguments,
	}
}

// grantCalls gives a grant only for a call that is stored, and only to the lease that stored it. So
// a harness that takes a Turn over cannot make its predecessor's call again.
func (h *Host) grantCalls(ctx context.Context, t held, entries []api.Entry) (map[int64]string, error) {
	grants := map[int64]string{}
	for _, entry := range entries {
		if entry.Call == nil {
			continue
		}
		server, allowed := t.server(entry.Call)
		if !allowed {
			h.audit.Refuse(ctx, h.callEntry(t, entry.Call), api.Errorf(http.StatusForbidden, "the tool is not in the Agent's allowlist"))
			continue
		}
		stored, err := h.Store.EntryCall(ctx, t.Conversation, entry.Seq)
		if err != nil {
			return nil, err
		}
		if stored == t.callName(entry.Call) {
			arguments, _ := grant.Digest(entry.Call.Arguments)
			call := &grant.Call{ID: fmt.Sprint(t.Conversation, "#", entry.Seq), Boot: entry.Call.Boot, Tool: entry.Call.Tool, Arguments: arguments}
			grants[entry.Seq] = h.grant(t.live, server, call, grant.CallLifetime)
		}
	}
	return grants, nil
}
