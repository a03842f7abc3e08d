// Package converge brings a running Instance in line with its folder: first each service's files,
// then the Assembly. So no run can name an Effect or a Hook that a service does not know yet.
package converge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"jr2.local/cli/internal/compile"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/wire"
)

// Target is a place where an Instance runs.
type Target interface {
	// Apply gives each service its files, and starts or restarts what must be. A service with no
	// folder does not run.
	Apply(ctx context.Context, folders map[api.Service]config.Files) error
	// Fences returns what KeepFences was last given.
	Fences() (Fences, error)
	KeepFences(Fences) error
}

// Fences remembers the fence entries of each Assembly that a run may hold. converge keeps them
// itself, so that runhost cannot widen the effector's fence.
type Fences struct {
	// Current is the hash that was last published.
	Current    string                     `json:"current"`
	ByAssembly map[string][]config.Target `json:"byAssembly"`
	// Needs is in the order of publishing, so that a name that is no longer declared keeps its last meaning.
	Needs []AssemblyNeeds `json:"needs,omitempty"`
	// Lenders has, for a held Assembly whose own entries are gone, the Assemblies whose entries stand
	// in for them. A retry brings such an Assembly back, if others admit its calls.
	Lenders map[string][]string `json:"lenders,omitempty"`
}

// prune makes current the last published, and forgets the Assemblies that no run needs.
func (f *Fences) prune(current string, held []api.HeldAssembly) {
	// The outgoing Assembly stays too: a run may have started under it after held was counted.
	kept, lenders := []string{current, f.Current}, map[string][]string{}
	for _, assembly := range held {
		if _, known := f.ByAssembly[assembly.Hash]; !known {
			if lenders[assembly.Hash] = f.Lenders[assembly.Hash]; lenders[assembly.Hash] == nil {
				lenders[assembly.Hash] = slices.Sorted(maps.Keys(f.ByAssembly))
			}
		}
		kept = append(append(kept, assembly.Hash), lenders[assembly.Hash]...)
	}
	f.Current, f.Lenders = current, lenders
	maps.DeleteFunc(f.ByAssembly, func(hash string, _ []config.Target) bool { return !slices.Contains(kept, hash) })
	f.Needs = slices.DeleteFunc(f.Needs, func(n AssemblyNeeds) bool { return !slices.Contains(kept, n.Hash) })
}

// AssemblyNeeds is the providers and servers of one Assembly.
type AssemblyNeeds struct {
	Hash string `json:"hash"`
	compile.Needs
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
	if fences.ByAssembly == nil {
		fences.ByAssembly = map[string][]config.Target{}
	}
	hash := plan.Assembly.Hash()
	fences.ByAssembly[hash] = plan.Fence()
	fences.Needs = slices.DeleteFunc(fences.Needs, func(n AssemblyNeeds) bool { return n.Hash == hash })
	fences.Needs = append(fences.Needs, AssemblyNeeds{hash, plan.Needs})
	if err := apply(ctx, target, plan, site, fences); err != nil {
		return Result{}, err
	}
	published, err := publish(ctx, plan, site)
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
	fences.prune(hash, published.Held)
	return result, apply(ctx, target, plan, site, fences)
}

// apply returns once every replica runs on the files that plan and fences make.
func apply(ctx context.Context, target Target, plan *compile.Plan, site compile.Site, fences Fences) error {
	var earlier []compile.Needs
	for _, assembly := range fences.Needs {
		earlier = append(earlier, assembly.Needs)
	}
	folders, err := plan.Files(site, slices.Concat(slices.Collect(maps.Values(fences.ByAssembly))...), earlier...)
	if err != nil {
		return err
	}
	if err := target.KeepFences(fences); err != nil {
		return err
	}
	if err := target.Apply(ctx, folders); err != nil {
		return err
	}
	for service, files := range folders {
		if err := AwaitFiles(ctx, service, site.Replicas[service], files); err != nil {
			return err
		}
	}
	return nil
}

// AwaitFiles returns once each of a service's replicas runs on files.
func AwaitFiles(ctx context.Context, service api.Service, replicas []string, files config.Files) error {
	for _, address := range replicas {
		if err := awaitDigest(ctx, address, files.Digest()); err != nil {
			return fmt.Errorf("%s at %s: %w", service, address, err)
		}
	}
	return nil
}

func awaitDigest(ctx context.Context, address, digest string) error {
	return Await(ctx, func(ctx context.Context) error {
		var state api.ConfigState
		switch err := Get(ctx, "http://"+address+api.ConfigPath, "", &state); {
		case err != nil || state.Digest == digest:
			return err
		case state.Refused == digest:
			return Permanent(fmt.Errorf("it refused its new config: %s", state.Problem))
		default:
			return errors.New("it still runs on its old config")
		}
	})
}

// publish returns once every runhost starts new runs under plan's Assembly.
func publish(ctx context.Context, plan *compile.Plan, site compile.Site) (published api.Published, err error) {
	client := wire.NewClient(api.Converge, site.Keyring.Files(api.Converge).WireKey,
		func(service api.Service) []string { return site.Replicas[service] })
	publication := api.Publication{Hash: plan.Assembly.Hash(), KitVersion: api.Version, Assembly: plan.Assembly.Bytes()}
	err = Await(ctx, func(ctx context.Context) (err error) {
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
	for _, address := range site.Replicas[api.Runhost] {
		if err := awaitHash(ctx, address, publication.Hash); err != nil {
			return published, fmt.Errorf("runhost at %s: %w", address, err)
		}
	}
	return published, nil
}

func awaitHash(ctx context.Context, address, hash string) error {
	return Await(ctx, func(ctx context.Context) error {
		var health api.Health
		if err := Get(ctx, "http://"+address+api.GetHealth.Path, "", &health); err != nil || health.Hash == hash {
			return err
		}
		return fmt.Errorf("it has Assembly %q and not %s; does another Instance use this database?", health.Hash, hash)
	})
}
