package instance

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/machine/source"
)

const (
	defaultRetain      = 30 * 24 * time.Hour
	defaultAuditRetain = 365 * 24 * time.Hour
	minRetain          = time.Hour
	// An Instance's name is a Kubernetes namespace.
	maxInstanceName = 63
)

// Config is jr2.yaml, with its defaults filled in.
type Config struct {
	Name    string
	Secrets []Secret
	// Tokens gives each named token its scopes.
	Tokens    map[string]caller.May
	Issuers   []config.Issuer
	Directory caller.Directory
	RateLimit config.RateLimit
	Hooks     map[string]Hook
	Providers map[string]config.Provider
	// Servers has the remote servers of `mcp`, with no tools, and StdioServers the others.
	Servers      map[string]config.Server
	StdioServers map[string]config.StdioServer
	Git          GitCredentials
	Sandbox      Sandbox
	CORS         []string
	// Volume is runs.volume in bytes, or 0 for runhost's default.
	Volume int64
	// Retain is for runs, and AuditRetain for the audit log.
	Retain, AuditRetain time.Duration
	// CABundle holds the certificates of that file, as PEM.
	CABundle        string
	OpenObservation bool
	Kubernetes      Kubernetes

	// Environment is the one whose overlay has been applied, or empty.
	Environment string
	// Vars is the mapping under `vars`, or nil.
	Vars *source.Node
	// Schedules is what stands under that key. The Assembly reads it.
	Schedules *source.Node

	// NamedFiles lists the paths of the files that the settings name.
	NamedFiles []string
	// Mentions lists the Workflows and Gates that scopes name, which only the Assembly can confirm.
	Mentions []Mention
	// Unreadable is set when the file could not be parsed, so nothing is known of what it declares.
	Unreadable bool
}

// reader reads jr2.yaml into a Config.
type reader struct {
	*source.Problems
	config Config
}

func readConfig(root string, node *source.Node, problems *source.Problems) Config {
	r := &reader{problems, Config{Name: DefaultName(root)}}
	fields := r.Fields(node, "name", "vars", "secrets", "callers", "hooks", "providers", "mcp", "cors", "rateLimit", "runs", "audit", "caBundle", "observation",
		"schedules", "git", "sandbox", "kitRegistry", "kubernetes")
	r.config.Schedules = fields["schedules"]
	if name, ok := r.Text(fields["name"]); ok {
		r.config.Name = name
		r.checkLabel(fields["name"].Pos, name, maxInstanceName)
	}
	r.readSecrets(fields["secrets"])
	callers := r.Fields(fields["callers"], "tokens", "issuers", "people", "groups")
	r.readTokens(callers["tokens"])
	r.readIssuers(callers["issuers"])
	r.config.Directory.Groups = r.readGroups(callers["groups"])
	r.readHooks(fields["hooks"])
	r.readPeople(callers["people"])
	r.readProviders(fields["providers"])
	r.readServers(fields["mcp"])
	r.readGit(root, fields["git"])
	r.readSandbox(fields["sandbox"])
	r.readRateLimit(fields["rateLimit"])
	for _, item := range r.List(fields["cors"]) {
		r.readOrigin(item)
	}
	runs := r.Fields(fields["runs"], "retain", "volume")
	r.readVolume(runs["volume"])
	r.config.Retain = r.readRetain(runs, "runs", defaultRetain)
	r.config.AuditRetain = r.readRetain(r.Fields(fields["audit"], "retain"), "audit", defaultAuditRetain)
	r.readCABundle(root, fields["caBundle"])
	observation, _ := r.OneOf(fields["observation"], "observation", "open", "scoped")
	r.config.OpenObservation = observation == "open"
	r.readKubernetes(root, fields["kitRegistry"], fields["kubernetes"])
	return r.config
}

var (
	accent     = regexp.MustCompile(`\p{Mn}`)
	notInLabel = regexp.MustCompile(`[^a-z0-9]+`)
)

// label makes a DNS label of text, which is empty if nothing of text fits in one.
func label(text string, limit int) string {
	text = accent.ReplaceAllString(norm.NFD.String(strings.ToLower(text)), "")
	text = strings.TrimLeft(notInLabel.ReplaceAllString(text, "-"), "-")
	return strings.TrimRight(text[:min(len(text), limit)], "-")
}

// DefaultName is the name of an Instance at root whose jr2.yaml gives none.
func DefaultName(root string) string {
	return cmp.Or(label(filepath.Base(root), maxInstanceName), "jr2")
}

var labelForm = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)

// CheckName says what is wrong with name as an Instance's name.
func CheckName(name string) error { return checkLabel(name, maxInstanceName) }

func checkLabel(name string, limit int) error {
	if labelForm.MatchString(name) && len(name) <= limit {
		return nil
	}
	return fmt.Errorf("%.80q cannot be a name; use at most %d lower-case letters, digits and inner hyphens, as in %q",
		name, limit, cmp.Or(label(name, limit), "my-name"))
}

func (r *reader) checkLabel(at source.Position, name string, limit int) {
	if err := checkLabel(name, limit); err != nil {
		r.Add(at, err.Error(), "")
	}
}

var hostForm = regexp.MustCompile(`^[a-z0-9._:-]+$`)

// readOrigin takes only the spelling that a browser sends, since no other would ever match.
func (r *reader) readOrigin(node *source.Node) {
	text, ok := r.Text(node)
	if !ok {
		return
	}
	suggestion := "write a scheme and a host, with no path or pattern, as in https://ops.example.com"
	if u, err := url.Parse(strings.ToLower(text)); err == nil && hostForm.MatchString(u.Hostname()) {
		if port, web := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]; web {
			origin := u.Scheme + "://" + strings.TrimSuffix(strings.TrimSuffix(u.Host, port), ":")
			if origin == text {
				r.config.CORS = append(r.config.CORS, origin)
				return
			}
			suggestion = "write " + origin
		}
	}
	r.Add(node.Pos, fmt.Sprintf("%.80q is not an origin as a browser sends it", text), suggestion)
}

func (r *reader) readRetain(fields source.Fields, key string, usual time.Duration) time.Duration {
	node := fields["retain"]
	retain, ok := r.Duration(node)
	switch {
	case !ok:
	case retain < minRetain:
		r.Add(node.Pos, key+".retain is shorter than 1h", "write 1h or more, with its unit")
	default:
		return retain
	}
	return usual
}

// readNamedFile reads a file that a setting names, and notes it for those who watch the Instance.
func (r *reader) readNamedFile(root, path string) ([]byte, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(root, path)
	}
	r.config.NamedFiles = append(r.config.NamedFiles, path)
	return readBounded(path)
}

// readCABundle keeps only certificates, so that a private key in the same file goes nowhere.
func (r *reader) readCABundle(root string, node *source.Node) {
	path, ok := r.Text(node)
	if !ok {
		return
	}
	data, err := r.readNamedFile(root, path)
	if err != nil {
		r.Add(node.Pos, fmt.Sprintf("cannot read %.80q: %s", path, reason(err)), "give a PEM file's path from the Instance folder")
		return
	}
	text, _ := decodeText(data) // What is not text holds no PEM, which is reported below.
	var bundle []byte
	found := 0
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err == nil && block.Type == "CERTIFICATE" {
			bundle, found = append(bundle, pem.EncodeToMemory(block)...), found+1
		}
	}
	switch begun := strings.Count(text, "-----BEGIN CERTIFICATE-----"); {
	case found < begun:
		r.Add(node.Pos, fmt.Sprintf("%d of the %d certificates in %q cannot be read", begun-found, begun, path), "export the file again")
	case found == 0:
		r.Add(node.Pos, fmt.Sprintf("%q holds no PEM certificate", path), "convert a DER file with `openssl x509 -inform der`")
	}
	r.config.CABundle = string(bundle)
}
