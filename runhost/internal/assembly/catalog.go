// Package assembly keeps the Assemblies: the current one, which new runs start under, and each
// earlier one for as long as a retained run names it.
package assembly

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	compiled "jr2.local/machine/assembly"
	"jr2.local/machine/def"
	"jr2.local/machine/load"
	"jr2.local/machine/slot/gate"
	"jr2.local/runhost/internal/audit"
	"jr2.local/runhost/internal/store"
)

// Each open Assembly holds its compiled expressions, so only those in use stay in memory.
const maxOpen = 128

// ErrNone reports an Instance that has not been published yet.
var ErrNone = api.Unavailable("no Assembly is published yet", nil)

// Assembly is a stored Assembly, ready to run.
type Assembly struct {
	Hash, KitVersion string
	Environment      string
	Workflows        map[string]*def.Machine
	Compiled         *compiled.Assembly
	// Listeners holds each Workflow's Gate slots that hear a Hook.
	Listeners map[string][]gate.Listener

	doors map[string]def.Body // of the Workflows that take Charts
}

// Standing returns a Workflow's Pool if that is a standing one, and else nil.
func (a *Assembly) Standing(workflow string) *def.Pool {
	if m := a.Workflows[workflow]; m != nil && m.Pool != nil && m.Pool.Standing {
		return m.Pool
	}
	return nil
}

// Workflow returns a Workflow's Machine, or a 404. That of a named Chart is its wrapper's, whether or not there is such a Chart.
func (a *Assembly) Workflow(name string) (*def.Machine, error) {
	m, ok := a.Workflows[def.Wrapper(name)]
	if !ok || m.Name != name && a.doors[m.Name] == nil {
		return nil, api.Errorf(http.StatusNotFound, "there is no Workflow %q", name)
	}
	return m, nil
}

// Catalog opens Assemblies by hash. Their content never changes, so it can keep them.
type Catalog struct {
	store   *store.Store
	audit   *audit.Log
	open    *lru.Cache[string, *Assembly]
	opening singleflight.Group
	latest  atomic.Pointer[Assembly]
}

// Mount serves the routes about Assemblies and Workflows.
func Mount(s *service.Service, st *store.Store, log *audit.Log) *Catalog {
	open, _ := lru.New[string, *Assembly](maxOpen) // It fails only for a size below one.
	c := &Catalog{store: st, audit: log, open: open}
	log.Exists = c.exists
	service.HandleOp(s, api.Publish, c.publish)
	s.Handle(api.RefusePublish, nil) // Its rule admits nobody.
	service.HandleJSON(s, api.GetAssembly, c.show)
	service.HandleJSON(s, api.ListWorkflows, c.listWorkflows)
	service.HandleJSON(s, api.GetWorkflow, c.showWorkflow)
	service.HandleJSON(s, api.GetMachine, c.showMachine)
	service.HandleJSON(s, api.GetChartSchema, c.showGrammar)
	s.Handle(api.PutChart, c.putChart)
	s.Handle(api.DeleteChart, c.deleteChart)

	s.ReportHash(c.latestHash)
	s.Go(func(ctx context.Context) {
		// Compile another replica's publish before a request needs it. Failures show in requests.
		service.Every(ctx, time.Second, func() { _, _ = c.Current(ctx) })
	})
	store.Sweep(s, "Assemblies", func(ctx context.Context, _ int64) (int64, error) {
		return st.DeleteUnnamedAssemblies(ctx)
	})
	return c
}

// Current asks Postgres which Assembly is current.
func (c *Catalog) Current(ctx context.Context) (*Assembly, error) {
	hash, err := c.store.CurrentAssembly(ctx)
	if store.NotFound(err) {
		return nil, ErrNone
	} else if err != nil {
		return nil, err
	}
	a, err := c.Get(ctx, hash)
	if err == nil {
		c.latest.Store(a)
	}
	return a, err
}

func (c *Catalog) exists(ctx context.Context, workflow string) bool {
	a, err := c.Current(ctx)
	return err == nil && (a.Workflows[workflow] != nil || a.Compiled.Charts[workflow] != "")
}

// Latest returns what Current last did, or nil. It may be stale, which a start's commit detects.
func (c *Catalog) Latest() *Assembly { return c.latest.Load() }

func (c *Catalog) latestHash() string {
	if a := c.Latest(); a != nil {
		return a.Hash
	}
	return ""
}

// Get returns the Assembly with that hash.
func (c *Catalog) Get(ctx context.Context, hash string) (*Assembly, error) {
	if a, ok := c.open.Get(hash); ok {
		return a, nil
	}
	// Others wait on this load, so it outlives the request that began it.
	opened, err, _ := c.opening.Do(hash, func() (any, error) { return c.load(context.WithoutCancel(ctx), hash) })
	return opened.(*Assembly), err
}

func (c *Catalog) load(ctx context.Context, hash string) (*Assembly, error) {
	row, err := c.store.GetAssembly(ctx, hash)
	if err != nil {
		return nil, fmt.Errorf("read Assembly %s: %w", hash, err)
	}
	opened, err := compiled.Open(row.Body)
	if errors.Is(err, compiled.ErrNewerFormat) {
		return nil, api.Unavailable("this replica is older than the Assembly: try again", err)
	} else if err != nil {
		return nil, fmt.Errorf("open Assembly %s: %w", hash, err)
	}
	a := &Assembly{
		Hash: hash, KitVersion: row.KitVersion, Environment: opened.Environment,
		Workflows: opened.Workflows, Compiled: opened, Listeners: map[string][]gate.Listener{}, doors: map[string]def.Body{},
	}
	for name, m := range a.Workflows {
		a.Listeners[name], a.doors[name] = gate.Listeners(m), load.Door(m)
	}
	c.open.Add(hash, a)
	return a, nil
}
