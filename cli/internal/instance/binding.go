package instance

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"jr2.local/kit/config"
	"jr2.local/machine/source"
)

// maxBinding bounds each of a secret's hosts, headers and paths.
const maxBinding = 64

var (
	credentialHeaders = []string{"authorization", "x-api-key", "x-goog-api-key", "api-key"}
	// The Custodian and the server beyond it read these to frame and route a request.
	framingHeader = regexp.MustCompile(`^(host|content-length|transfer-encoding|connection|upgrade|te|trailer|keep-alive|proxy-.*)$`)
	headerForm    = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,127}$`)
	boundHostForm = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
	boundPathForm = regexp.MustCompile(`^/[\w.~!$&'()+,=:@/-]*$`)
)

// Binding gives where the secret's value may go when a Workspace holds it. One with no hosts of its own has
// those of the MCP servers that take it as their token.
func (c Config) Binding(name string) config.Binding {
	declared, _ := c.Secret(name)
	binding := declared.Binding
	if binding.Headers == nil {
		binding.Headers = credentialHeaders
	}
	if binding.Hosts != nil {
		return binding
	}
	for _, server := range c.Servers {
		if u, err := url.Parse(server.URL); err == nil && server.Secret == name && u.Scheme == "https" {
			binding.Hosts = append(binding.Hosts, hostAndPort(u))
		}
	}
	binding.Hosts = slices.Compact(slices.Sorted(slices.Values(binding.Hosts)))
	return binding
}

func hostAndPort(u *url.URL) string {
	return net.JoinHostPort(strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), cmp.Or(strings.TrimLeft(u.Port(), "0"), "443"))
}

func (r *reader) readBinding(fields source.Fields) config.Binding {
	return config.Binding{
		Hosts: r.readBound(fields, "hosts", boundHost), Headers: r.readBound(fields, "headers", boundHeader), Paths: r.readBound(fields, "paths", boundPath),
	}
}

// readBound reads one list of a binding. read gives an item as the Custodian takes it, or a problem and its cure.
func (r *reader) readBound(fields source.Fields, key string, read func(string) (item, problem, hint string)) (items []string) {
	node := fields[key]
	if node == nil {
		return nil
	}
	if node.IsNull() || node.Kind == source.List && len(node.Items) == 0 || len(node.Items) > maxBinding {
		r.Add(node.Pos, fmt.Sprintf("%s takes from 1 to %d items", key, maxBinding), "")
	}
	for _, each := range r.List(node) {
		text, ok := r.Text(each)
		item, problem, hint := read(text)
		if ok && problem != "" {
			r.Add(each.Pos, problem, hint)
		}
		items = append(items, item)
	}
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

func boundHost(text string) (host, problem, hint string) {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	const form = "write it as api.example.com or api.example.com:8443, and a name with accents in its xn-- form"
	u, err := url.Parse(text)
	switch {
	case strings.Contains(text, "*"):
		return "", "a Held secret is bound to hosts by name, with no wildcard", "list each host"
	case err != nil || u.User != nil || strings.ContainsAny(text, "?#"):
		return "", "this is not a host", form
	case u.Scheme != "https":
		return "", "a Held secret is sent only over https", form
	case u.Path != "" && u.Path != "/":
		return "", "a host has no path", "give that under paths"
	}
	name, _, _ := net.SplitHostPort(hostAndPort(u))
	port, err := strconv.ParseUint(cmp.Or(u.Port(), "443"), 10, 16)
	if err != nil || port == 0 || !boundHostForm.MatchString(name) && net.ParseIP(name) == nil {
		return "", "this is not a host", form
	}
	return hostAndPort(u), "", ""
}

func boundHeader(text string) (header, problem, hint string) {
	switch header = strings.ToLower(text); {
	case !headerForm.MatchString(header):
		return "", "this is not a header's name", "write the name alone, in letters, digits and hyphens, as in x-api-key"
	case framingHeader.MatchString(header):
		return "", "the header " + header + " cannot carry a secret", "name the one that the service reads its credential from"
	}
	return header, "", ""
}

func boundPath(text string) (prefix, problem, hint string) {
	if !boundPathForm.MatchString(text) || text != path.Clean(text) && text != path.Clean(text)+"/" || text == "//" {
		return "", "this is not the start of a path", "write it as /repos/acme/, with no wildcard, query, % or .."
	}
	return text, "", ""
}

// checkServerBinding refuses a binding that says that a server's token may not go to that server.
func (r *reader) checkServerBinding(server config.Server, at *source.Node) {
	declared, _ := r.config.Secret(server.Secret)
	u, err := url.Parse(server.URL)
	if at == nil || err != nil || u.Host == "" {
		return
	}
	covers := func(prefix string) bool { return strings.HasPrefix(u.Path+"/", strings.TrimSuffix(prefix, "/")+"/") }
	refuse := func(key, lacking string) {
		r.Add(at.Pos, fmt.Sprintf("the %s of the secret %s leave out %s, which this server needs", key, server.Secret, lacking), "add it there")
	}
	b := declared.Binding
	if b.Hosts != nil && !slices.Contains(b.Hosts, hostAndPort(u)) {
		refuse("hosts", u.Host)
	}
	if b.Headers != nil && !slices.Contains(b.Headers, "authorization") {
		refuse("headers", "authorization")
	}
	if b.Paths != nil && !slices.ContainsFunc(b.Paths, covers) {
		refuse("paths", "its path")
	}
}
