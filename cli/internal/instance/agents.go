package instance

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"jr2.local/kit/config"
	"jr2.local/machine/source"
)

const (
	defaultCallTimeout = time.Minute
	maxCallTimeout     = time.Hour
	minVolume          = 16 << 20
	// menuServer prefixes the Menu's tools, as a server's name prefixes its own.
	menuServer = "jr2"
)

// A name has no _ or /, so that mcp__<server>__<tool> and <provider>/<id> split in one way.
var endpointName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,39}$`)

func (r *reader) checkEndpointName(entry source.Entry, what string) {
	if !endpointName.MatchString(entry.Key) {
		r.Add(entry.Pos, fmt.Sprintf("%.80q cannot be a %s's name", entry.Key, what),
			"start with a lower-case letter, and use at most 40 lower-case letters, digits and hyphens")
	}
}

func (r *reader) readProviders(node *source.Node) {
	r.config.Providers = map[string]config.Provider{}
	for _, entry := range r.Entries(node) {
		r.checkEndpointName(entry, "provider")
		fields := r.Fields(entry.Value, "api", "baseUrl", "secret", "contextWindow", "maxTokens", "models")
		r.Require(entry.Value, fields, "api", "baseUrl")
		provider := config.Provider{
			BaseURL: r.readEndpoint(fields["baseUrl"], fields["secret"]), Secret: r.readSecretName(fields["secret"]),
			Limits: r.readLimits(fields, config.Limits{}), Models: map[string]config.Limits{},
		}
		provider.API, _ = r.OneOf(fields["api"], "api", config.OpenAICompletions, config.AnthropicMessages)
		for _, model := range r.Entries(fields["models"]) {
			provider.Models[model.Key] = r.readLimits(r.Fields(model.Value, "contextWindow", "maxTokens"), provider.Limits)
		}
		r.config.Providers[entry.Key] = provider
	}
}

// readLimits takes from usual what fields leaves out.
func (r *reader) readLimits(fields source.Fields, usual config.Limits) config.Limits {
	var last *source.Node
	read := func(key string, into *int64) {
		if tokens, ok := r.Int(fields[key]); ok {
			if *into, last = tokens, fields[key]; tokens < 1 {
				r.Add(last.Pos, fmt.Sprintf("%s cannot be %d", key, tokens), "write a number of tokens above 0")
			}
		}
	}
	read("contextWindow", &usual.ContextWindow)
	read("maxTokens", &usual.MaxTokens)
	if last != nil && usual.ContextWindow > 0 && usual.MaxTokens >= usual.ContextWindow {
		r.Add(last.Pos, "maxTokens leaves no room for a prompt", "make it smaller than contextWindow; it bounds one answer")
	}
	return usual
}

func (r *reader) readServers(node *source.Node) {
	r.config.Servers, r.config.StdioServers = map[string]config.Server{}, map[string]config.StdioServer{}
	for _, entry := range r.Entries(node) {
		if r.checkEndpointName(entry, "server"); entry.Key == menuServer {
			r.Add(entry.Pos, "the server name jr2 is reserved for the Menu's tools", "choose another")
		}
		fields := r.Fields(entry.Value, "url", "secret", "auth", "timeout", "command", "args")
		timeout, ok := r.Duration(fields["timeout"])
		if !ok {
			timeout = defaultCallTimeout
		} else if timeout < time.Millisecond || timeout > maxCallTimeout {
			r.Add(fields["timeout"].Pos, "this timeout is out of range", "write from 1ms to 1h, with its unit")
		}
		if (fields["url"] == nil) == (fields["command"] == nil) {
			r.Add(entry.Pos, "a server needs exactly one of url and command", "give a remote server's url, or the command of a stdio server")
		}
		if fields["url"] == nil && (fields["command"] != nil || fields["args"] != nil) {
			r.config.StdioServers[entry.Key] = r.readStdioServer(fields, timeout)
			continue
		}
		if fields["args"] != nil && fields["command"] == nil {
			r.Add(fields["args"].Pos, "a remote server takes no args", "remove them")
		}
		server := config.Server{
			URL: r.readEndpoint(fields["url"], cmp.Or(fields["secret"], fields["auth"])), Secret: r.readSecretName(fields["secret"]),
			OAuth2: r.readServerAuth(fields), TimeoutMs: timeout.Milliseconds(),
		}
		r.checkServerBinding(server, fields["secret"])
		r.config.Servers[entry.Key] = server
	}
}

func (r *reader) readStdioServer(fields source.Fields, timeout time.Duration) config.StdioServer {
	if credential := cmp.Or(fields["secret"], fields["auth"]); credential != nil {
		r.Add(credential.Pos, "a stdio server has no credential of its own", "grant the secret under workspace.secrets, and the server gets its Stand-in")
	}
	command, ok := r.Text(fields["command"])
	server := config.StdioServer{Command: command, Args: r.Texts(fields["args"]), TimeoutMs: timeout.Milliseconds()}
	switch {
	case !ok:
	// A path may have a space. A name that PATH resolves is a whole command line if it has one.
	case command == "" || strings.Contains(strings.SplitN(command, "/", 2)[0], " "):
		r.Add(fields["command"].Pos, "command is one program, and no shell reads it", "give each of its arguments as an item of args")
	case strings.Contains(command+strings.Join(server.Args, ""), "\x00"):
		r.Add(fields["command"].Pos, "no command or argument can hold a NUL", "")
	}
	return server
}

// readEndpoint reads the URL of a provider or a server. Its problems do not quote it, since it may
// hold a password.
func (r *reader) readEndpoint(node, secret *source.Node) string {
	text, ok := r.Text(node)
	if !ok {
		return ""
	}
	switch u, err := url.Parse(text); {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || strings.ContainsAny(text, " #"):
		r.Add(node.Pos, "this is not an http or https URL", "write https://host/path")
	case u.User != nil:
		r.Add(node.Pos, "this URL holds a user name or a password", "declare the credential in secrets, and name it with secret")
	case secret != nil && !config.Secure(u):
		r.Add(node.Pos, "a secret would cross the network in clear text", "use https; plain http carries a secret only to loopback")
	}
	return text
}

var volumeForm = regexp.MustCompile(`^(\d{1,6})([MGT])(i?)$`)

// readVolume reads a size as Kubernetes spells it.
func (r *reader) readVolume(node *source.Node) {
	if node == nil {
		return
	}
	text, _ := node.Text()
	if parts := volumeForm.FindStringSubmatch(text); parts != nil {
		number, _ := strconv.ParseFloat(parts[1], 64) // It is all digits.
		base := map[string]float64{"": 1000, "i": 1024}[parts[3]]
		r.config.Volume = int64(number * math.Pow(base, float64(2+strings.Index("MGT", parts[2]))))
	}
	if r.config.Volume < minVolume {
		r.Add(node.Pos, "runs.volume is not a size of 16Mi or more", "write a whole number and Mi, Gi or Ti, as in 20Gi")
	}
}
