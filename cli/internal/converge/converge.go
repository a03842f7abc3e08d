// Package converge brings a running Instance in line with its folder: first each service's files,
// then the Assembly. So no run can name an Effect or a Hook that a service does not know yet.
package converge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"jr2.local/cli/internal/compile"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/wire"
)

// ErrProblems reports an Instance that cannot run. Its problems have been printed.
var ErrProblems = errors.New("the Instance has problems")

// Target is a place where an Instance runs.
type Target interface {
	Replicas
	// Apply gives each service its files, and starts or restarts what must be. A service with no
	// folder does not run. The other folders are those of Workspaces.
	Apply(ctx context.Context, folders map[api.Service]config.Files) error
	// Fences returns what KeepFences was last given.
	Fences() (Fences, error)
	KeepFences(context.Context, Fences) error
}

// Result says what a converge did.
type Result struct {
	api.Published
	// Lacking lists the secrets that live runs of earlier Assemblies name, and that have no value now.
	Lacking []string
}

// Converge applies plan to target. After an error it may be called again.
func Converge(ctx context.Context, target Target, plan *compile.Plan, site compile.Site) (Result, error) {
	fences, err := target.Fences()
	if err != nil {
		return Result{}, err
	}
	if err := apply(ctx, target, plan, site, &fences); err != nil {
		return Result{}, err
	}
	published, err := publish(ctx, target, plan, site)
	if err != nil {
		return Result{}, err
	}

	result := Result{Published: published}
	for _, held := range published.Held {
		for _, entry := range fences.ByAssembly[held.Hash] {
			result.Lacking = append(result.Lacking, site.Lacks(entry.Spends()...)...)
		}
		if i := slices.IndexFunc(fences.Needs, func(n AssemblyNeeds) bool { return n.Hash == held.Hash }); i >= 0 {
			result.Lacking = append(result.Lacking, plan.Lacks(site, fences.Needs[i].Needs)...)
		}
	}
	result.Lacking = slices.Compact(slices.Sorted(slices.Values(result.Lacking)))
	fences.prune(plan.Assembly.Hash(), published.Held)
	return result, apply(ctx, target, plan, site, &fences)
}

// Report says what was published, after any warning.
func (r Result) Report(say func(format string, args ...any)) {
	for _, name := range r.Lacking {
		say("warning: live runs of an earlier Assembly name the secret %s, which is undeclared or has no value; their calls with it will be refused", name)
	}
	const most = 8
	workflows := cmp.Or(strings.Join(r.Workflows, ", "), "no Workflow")
	if len(r.Workflows) > most {
		workflows = fmt.Sprintf("%d Workflows", len(r.Workflows))
	}
	say("converged: Assembly %s has %s", r.Hash, workflows)
}

// apply returns once every replica runs on the files that plan and fences make.
func apply(ctx context.Context, target Target, plan *compile.Plan, site compile.Site, fences *Fences) error {
	folders, err := fences.Folders(plan, site)
	if err != nil {
		return err
	}
	if err := target.KeepFences(ctx, *fences); err != nil {
		return err
	}
	if err := target.Apply(ctx, folders); err != nil {
		return err
	}
	for service, files := range folders {
		if !slices.Contains(api.Services, service) {
			continue // A Workspace's folder has no replicas. Each of its Sandboxes watches it.
		}
		if err := AwaitFiles(ctx, target, service, files); err != nil {
			return err
		}
	}
	return nil
}

// publish returns once every runhost starts new runs under plan's Assembly.
func publish(ctx context.Context, replicas Replicas, plan *compile.Plan, site compile.Site) (published api.Published, err error) {
	var runhosts []string
	client := wire.NewClient(api.Converge, site.Keyring.Files(api.Converge).WireKey, func(api.Service) []string { return runhosts }).Through(replicas.Dial)
	publication := api.Publication{Hash: plan.Assembly.Hash(), KitVersion: api.Version, Assembly: plan.Assembly.Bytes()}
	err = Await(ctx, func(ctx context.Context) (err error) {
		if runhosts, err = replicas.Addresses(ctx, api.Runhost); err != nil {
			return err
		}
		published, err = wire.Call(ctx, client, api.Publish, publication)
		if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status < http.StatusInternalServerError {
			for _, line := range refusal.Report {
				err = fmt.Errorf("%w\n%s", err, line)
			}
			return Permanent(err)
		}
		return err
	})
	if err != nil {
		return published, fmt.Errorf("publish the Assembly: %w", err)
	}
	return published, awaitEach(ctx, replicas, api.Runhost, api.GetHealth.Path, func(health api.Health) error {
		if health.Hash == publication.Hash {
			return nil
		}
		return fmt.Errorf("it has Assembly %q and not %s; does another Instance use this database?", health.Hash, publication.Hash)
	})
}
