// Package turn is runhost's side of Agents: it leases Turns to harnesses, stores their
// conversations, takes their picks, and serves steering.
//
// A Turn that can go on has a row in the queue. One that waits has none, until a step wakes it.
package turn

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/grant"
	"jr2.local/kit/service"
	"jr2.local/machine"
	"jr2.local/machine/slot/agent"
	"jr2.local/runhost/internal/audit"
	"jr2.local/runhost/internal/sandbox"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
	"jr2.local/runhost/internal/work"
)

const (
	// leasePage bounds the Turns in one answer.
	leasePage = 32
	// crowdedWait is short, since a harness that is nearly full soon has other room than it asked for.
	crowdedWait = 100 * time.Millisecond
)

var (
	errOver  = api.Errorf(http.StatusConflict, "the Turn is over")
	errTaken = api.Errorf(http.StatusConflict, api.TurnTaken)
)

// Host serves harnesses, and the routes about Agents.
type Host struct {
	*step.Writer
	service *service.Service
	audit   *audit.Log
	keeper  sandbox.Keeper
	// full is set while conversations have used up their budget and none can be deleted.
	full atomic.Bool
}

// Mount serves the routes, and keeps conversations within their budget.
func Mount(s *service.Service, w *step.Writer, log *audit.Log, keeper sandbox.Keeper) *Host {
	h := &Host{Writer: w, service: s, audit: log, keeper: keeper}
	service.HandleOp(s, api.LeaseTurns, h.lease)
	service.HandleOp(s, api.RenewTurns, h.renew)
	service.HandleOp(s, api.ReturnTurns, h.giveBack)
	service.HandleOp(s, api.SyncTurn, h.sync)
	service.HandleOp(s, api.SendPick, h.pick)
	service.HandleOp(s, api.ParkTurn, h.park)
	service.HandleOp(s, api.FaultTurn, h.fault)
	service.HandleOp(s, api.FindSandbox, h.findSandbox)

	service.HandleJSON(s, api.ListAgents, h.listAgents)
	s.Handle(api.SteerAgent, h.steer)
	service.HandleJSON(s, api.ListConversations, h.listConversations)
	service.HandleJSON(s, api.GetConversation, h.showConversation)
	service.HandleOp(s, api.ReadConversationFeed, h.readFeed)
	store.Sweep(s, "conversations", h.guardSpace)
	return h
}

// live is a Turn in its run's snapshot.
type live struct {
	agent.Turn
	run *step.Run
	inv machine.Invocation
}

func (h *Host) find(ctx context.Context, turn string) (t live, err error) {
	id, err := step.RunOf(turn)
	if err != nil {
		return t, err
	}
	if t.run, err = h.Load(ctx, id); err != nil {
		return t, err
	}
	t.inv, _ = t.run.Live(turn)
	var ok bool
	if t.Turn, ok = agent.Of(t.inv); !ok {
		return t, errOver
	}
	return t, nil
}

// held is a Turn whose lease was current when it was read.
type held struct {
	live
	lease api.TurnLease
	db.GetHeldTurnRow
}

func (h *Host) hold(ctx context.Context, lease api.TurnLease) (t held, err error) {
	t.lease = lease
	if t.live, err = h.find(ctx, lease.Turn); err != nil {
		return t, err
	}
	t.GetHeldTurnRow, err = h.Store.GetHeldTurn(ctx, db.GetHeldTurnParams{Turn: lease.Turn, Lease: lease.Number, Conversation: t.Conversation})
	// Zero is the number of a row that nobody holds.
	if store.NotFound(err) || lease.Number == 0 {
		return t, errTaken
	}
	return t, err
}

func (h *Host) lease(ctx context.Context, query api.TurnQuery) (answer api.Turns, err error) {
	patience := api.TurnLeaseWait
	if len(query.Less) > 0 {
		patience = crowdedWait
	}
	for _, lease := range h.Turns.Take(ctx, min(query.Room, leasePage), query.Less, patience, h.service.Closing()) {
		turn, err := h.describe(ctx, lease)
		if errors.Is(err, errOver) {
			err = h.Turns.Finish(ctx, lease)
		} else if err == nil {
			answer.Turns = append(answer.Turns, turn)
		}
		if err != nil {
			// Its lease lapses, and the other Turns need not wait for that.
			slog.WarnContext(ctx, "a Turn could not be leased", "turn", lease.ID, "error", err)
		}
	}
	return answer, nil
}

func (h *Host) describe(ctx context.Context, lease work.Lease) (turn api.Turn, err error) {
	t, err := h.find(ctx, lease.ID)
	if err != nil {
		return turn, err
	}
	turn = api.Turn{
		Lease: api.TurnLease{Turn: lease.ID, Number: lease.Number}, Run: t.run.Info.ID, Workflow: t.run.Workflow,
		Agent: t.Agent, Conversation: t.Conversation, Prompt: t.Prompt, Continues: t.Continues,
		Model: t.Model, Instructions: t.Instructions, ThinkingLevel: t.ThinkingLevel, Budget: t.Budget,
	}
	for _, tool := range t.Menu {
		turn.Menu = append(turn.Menu, api.Accept{Name: tool.Name, Description: tool.Description, Input: tool.Input})
	}
	if t.Access != "" {
		epoch, err := h.keeper.Epoch(ctx)
		if err != nil {
			return turn, err
		}
		turn.Sandbox = &api.TurnSandbox{Name: step.SandboxName(t.inv.Sandbox), Access: t.Access, Cwd: t.Cwd, Epoch: epoch}
	}
	for _, server := range t.MCP {
		if turn.Sandbox != nil && len(server.Tools) == 0 {
			turn.Sandbox.Servers = append(turn.Sandbox.Servers, server.Name)
			continue
		}
		turn.Grants = append(turn.Grants, api.ServerGrant{Server: server.Name, Grant: h.grant(t, server, nil, grant.ListLifetime)})
	}
	turn.Trace, err = h.Store.TurnTrace(ctx, lease.ID)
	return turn, err
}

func (h *Host) grant(t live, server agent.Server, call *grant.Call, lifetime time.Duration) string {
	return grant.Grant{
		Run: t.run.Info.ID, Workflow: t.run.Workflow, Agent: t.Agent, Server: server.Name, Tools: server.Tools,
		Call: call, Expires: time.Now().Add(lifetime),
	}.Sign(h.service.Files()[config.GrantKeyFile])
}

func (h *Host) findSandbox(ctx context.Context, lease api.TurnLease) (api.SandboxAddresses, error) {
	t, err := h.hold(ctx, lease)
	if err != nil {
		return api.SandboxAddresses{}, err
	}
	at, err := h.keeper.Locate(ctx, t.inv.Sandbox)
	return api.SandboxAddresses{Sandboxd: at.Sandboxd}, err
}

func (h *Host) renew(ctx context.Context, asked api.TurnLeases) (kept api.TurnLeases, err error) {
	var leases []work.Lease
	for _, l := range asked.Leases {
		leases = append(leases, work.Lease{ID: l.Turn, Number: l.Number})
	}
	leases, err = h.Turns.Renew(ctx, leases)
	for _, l := range leases {
		kept.Leases = append(kept.Leases, api.TurnLease{Turn: l.ID, Number: l.Number})
	}
	return kept, err
}

func (h *Host) giveBack(ctx context.Context, given api.TurnLeases) (api.None, error) {
	for _, l := range given.Leases {
		if err := h.Turns.Postpone(ctx, work.Lease{ID: l.Turn, Number: l.Number}, h.Store.Now()); err != nil {
			return api.None{}, err
		}
	}
	return api.None{}, nil
}

func (h *Host) park(ctx context.Context, p api.TurnPark) (api.Parked, error) {
	t, err := h.hold(ctx, p.Lease)
	if err != nil {
		return api.Parked{}, err
	}
	parked, err := h.Store.ParkTurn(ctx, db.ParkTurnParams{Turn: p.Lease.Turn, Lease: p.Lease.Number, RunID: t.run.ID, Version: p.Version})
	return api.Parked{Parked: parked == 1}, err
}
