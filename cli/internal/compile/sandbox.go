package compile

import (
	"cmp"
	"maps"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

// sandboxParts gives sandbox-manager's part, and those of each Workspace's Custodian and Sandbox Effector.
func (p *Plan) sandboxParts(site Site, all Needs) map[api.Service]part {
	settings := p.Config.Sandbox
	manager := config.SandboxManager{
		Common: p.common(site, api.SandboxManager), Workspaces: map[string]config.Workspace{},
		LeaseMs: settings.Lease.Milliseconds(), Most: settings.Most, Own: site.Own, Pods: settings.Pods,
	}
	manager.Pods.Images, manager.Pods.PullSecrets = site.Pods.Images, site.Pods.PullSecrets

	parts := map[api.Service]part{}
	modelKeys := slices.Concat(providerSecrets(p.Config.Providers), providerSecrets(all.Providers))
	for key, w := range all.Workspaces {
		w = p.today(site, w, modelKeys)
		manager.Workspaces[key] = w.Workspace
		for _, address := range w.Repos {
			manager.Credentials = append(manager.Credentials, p.readers(address)...)
		}
		parts[config.FolderOf(api.Custodian, key)] = p.custodian(site, w)
		if w.Effector {
			parts[config.FolderOf(api.SandboxEffector, key)] = p.sandboxEffector(site, w)
		}
	}
	manager.Credentials = site.joinCredentials(manager.Credentials)
	parts[api.SandboxManager] = part{manager, gitSecrets(manager.Credentials...)}
	return parts
}

// today fills w in from jr2.yaml. If w is an earlier Assembly's, it also loses each secret that a check would refuse it now.
func (p *Plan) today(site Site, w Workspace, modelKeys []string) Workspace {
	usual := p.Config.Sandbox.Size
	w.Size = api.Size{
		MemoryBytes: cmp.Or(w.Size.MemoryBytes, usual.MemoryBytes), MilliCPU: cmp.Or(w.Size.MilliCPU, usual.MilliCPU),
		DiskBytes: cmp.Or(w.Size.DiskBytes, usual.DiskBytes),
	}
	w.Servers = maps.Clone(w.Servers)
	for name, then := range w.Servers {
		w.Servers[name] = declaredNow(p.Config.StdioServers, name, then)
	}
	isModelKey := func(name string) bool { return slices.Contains(modelKeys, name) }
	barred := func(name string) bool { return len(site.Lacks(name)) > 0 || isModelKey(name) || p.isGitSecret(name) }
	w.Held = slices.DeleteFunc(slices.Clone(w.Held), func(name string) bool {
		return barred(name) || p.Config.Binding(name).Hosts == nil || !fitsHeader(site.Secrets[name])
	})
	w.CommandSecrets = slices.DeleteFunc(slices.Clone(w.CommandSecrets), barred)
	w.Fence = slices.DeleteFunc(slices.Clone(w.Fence), func(t config.Target) bool { return slices.ContainsFunc(t.Spends(), isModelKey) })
	return w
}

func (p *Plan) custodian(site Site, w Workspace) part {
	settings := config.Custodian{Common: p.common(site, api.Custodian), Held: map[string]config.Binding{}}
	for _, name := range w.Held {
		settings.Held[name] = p.Config.Binding(name)
	}
	return part{settings, w.Held}
}

func (p *Plan) sandboxEffector(site Site, w Workspace) part {
	settings := config.SandboxEffector{Common: p.common(site, api.SandboxEffector), Fence: site.fence(w.Fence), CommandSecrets: w.CommandSecrets}
	for slot, sign := range w.Pushes {
		settings.Credentials = append(settings.Credentials, p.pushers(w.Repos[slot], sign)...)
	}
	settings.Credentials = site.joinCredentials(settings.Credentials)
	return part{settings, slices.Concat(fenceSecrets(settings.Fence), w.CommandSecrets, gitSecrets(settings.Credentials...))}
}
