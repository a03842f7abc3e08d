package chaos

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"syscall"

	"jr2.local/deploy/envoy"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

const bootstrapFile = "envoy.yaml"

// route returns the address at which one process reaches a port of another.
type route func(from, to *process, flag string) (string, error)

func direct(_, to *process, flag string) (string, error) { return to.addresses[flag], nil }

// linked is the route through a link. Both processes are at rest, and to is up.
func (c *cluster) linked(from, to *process, flag string) (string, error) {
	label := from.label + ">" + to.label
	if flag == "grpc" {
		label += "/grpc"
	}
	if l := c.links[label]; l != nil {
		return l.port.Address(), nil
	}
	ports, err := c.reserve(1)
	if err != nil {
		return "", err
	}
	l := newLink(ports[0], to.addresses[flag])
	c.links[label], to.inbound = l, append(to.inbound, l)
	return l.port.Address(), l.unblock()
}

// interpose puts a link on every connection. It comes after the rolling restart, since a link
// takes connections for a moment after the port behind it has closed, as no network does.
func (c *cluster) interpose(ctx context.Context) error {
	if err := errors.Join(c.wire(c.linked), c.envoy.end(ctx, syscall.SIGKILL)); err != nil {
		return err
	}
	return c.envoy.start(ctx)
}

// wire writes the files of each service and of Envoy.
func (c *cluster) wire(via route) (err error) {
	reach := func(from *process, flag string) map[api.Service][]string {
		addresses := map[api.Service][]string{}
		for _, to := range c.services {
			if to.addresses[flag] != "" && (from == c.envoy || c.calls(from, to)) {
				address, routeErr := via(from, to, flag)
				addresses[api.Service(to.name)], err = append(addresses[api.Service(to.name)], address), errors.Join(err, routeErr)
			}
		}
		return addresses
	}
	for _, p := range c.services {
		writeErr := c.configure(p, reach(p, "internal"))
		err = errors.Join(err, writeErr)
	}
	err = errors.Join(err, c.configureSandboxes())
	bootstrap, bootstrapErr := envoy.Bootstrap(envoy.Settings{
		Listen: c.envoy.addresses["listen"], AdminSocket: "admin.sock",
		AuthnGRPC: reach(c.envoy, "grpc")[api.Authn], Upstreams: reach(c.envoy, "listen"),
	})
	return errors.Join(err, bootstrapErr, c.Write(bootstrapFile, string(bootstrap)))
}

// calls reports whether converge has told one service of another.
func (c *cluster) calls(from, to *process) bool {
	var common config.Common
	_ = c.files[from.name].Decode(config.SettingsFile, &common) // configure reports it.
	return common.Peers[api.Service(to.name)] != nil
}

// configure writes a replica's folder. It always reaches the stores through links of its own.
func (c *cluster) configure(p *process, peers map[api.Service][]string) error {
	files := maps.Clone(c.files[p.name])
	for name, store := range map[string]*process{config.DatabaseURLFile: c.postgres, config.RedisURLFile: c.redis} {
		if url, ok := files[name]; ok {
			address, err := c.linked(p, store, "listen")
			if err != nil {
				return err
			}
			files[name] = []byte(strings.Replace(string(url), store.addresses["listen"], address, 1))
		}
	}
	return c.write(p.label, files, peers)
}

// configureSandboxes writes the folders of Sandboxes' programs, beside those of sandbox-manager's replicas.
func (c *cluster) configureSandboxes() (err error) {
	peers := map[api.Service][]string{}
	for _, p := range c.services {
		if p.name == string(api.SandboxManager) {
			peers[api.SandboxManager] = append(peers[api.SandboxManager], p.addresses["internal"])
		}
	}
	for name, files := range c.files {
		if slices.ContainsFunc(api.SandboxPrograms, func(program api.Service) bool { return strings.HasPrefix(name, string(program)) }) {
			err = errors.Join(err, c.write(name, maps.Clone(files), peers))
		}
	}
	return err
}

func (c *cluster) write(folder string, files config.Files, peers map[api.Service][]string) error {
	var settings map[string]any
	if err := files.Decode(config.SettingsFile, &settings); err != nil {
		return err
	}
	settings["peers"] = peers
	return errors.Join(files.Encode(config.SettingsFile, settings), files.Write(c.Path(folder)))
}
