package manager

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"log/slog"
	"os/exec"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/wire"
	"jr2.local/sandbox/internal/provider"
)

// maxVariable is just under what Linux lets one variable hold.
const maxVariable = 127 << 10

func (m *manager) create(ctx context.Context, name string, spec api.SandboxSpec, leaseEnd time.Time) error {
	settings := m.settings.Get()
	if err := settings.check(spec); err != nil {
		return provider.Refusal(err.Error())
	}
	if _, err := exec.LookPath("git"); err != nil && len(spec.Repos) > 0 {
		return provider.Refusal("a Repo Slot needs git, which is not installed where sandbox-manager runs")
	}
	launch, err := settings.launch(name, spec)
	if err != nil {
		return err
	}
	launch.LeaseEnd, launch.Caches = leaseEnd, map[string]string{}
	var identities []string
	for _, repo := range spec.Repos {
		identities = append(identities, identityOf(repo))
		launch.Caches[repo.Slot] = m.cache.Dir(identityOf(repo))
	}
	if err := m.cache.Use(ctx, identities, func() error { return m.provider.Create(ctx, launch) }); err != nil {
		return err
	}
	slog.InfoContext(ctx, "created a Sandbox", "sandbox", name, "workflow", spec.Workflow)
	return nil
}

// launch mints a Sandbox's keys, Stand-ins and CA, and gives each program only its own part.
func (s *settings) launch(name string, spec api.SandboxSpec) (provider.Launch, error) {
	workspace := s.Workspaces[spec.Workspace]
	l := provider.Launch{Name: name, Spec: spec, Workspace: workspace}
	ca, caKey, err := newCA(name)
	if err != nil {
		return l, err
	}
	standIns := map[string]string{}
	for _, held := range workspace.Held {
		standIns[held] = "jr2-stand-in-" + rand.Text()
	}
	keys := s.files.SandboxKeys(api.Sandboxd, name)
	l.Sandboxd = config.Sandbox{
		Name: name, Repos: spec.Repos, Keys: keys, StandIns: standIns, CA: ca,
		Size: workspace.Size, Servers: workspace.Servers, CABundle: s.CABundle,
	}
	l.Custodian = config.Sandbox{
		Name: name, Repos: spec.Repos, StandIns: standIns, CA: ca, CAKey: caKey, FetchToken: s.fetchToken(name), Own: s.Own,
	}
	if workspace.Effector {
		l.Effector = config.Sandbox{Name: name, Repos: spec.Repos, Keys: s.files.SandboxKeys(api.SandboxEffector, name), Size: workspace.Size}
		for _, slot := range slotsOf(spec) {
			if s.isPerRun(slot) {
				l.Effector.PerRun = append(l.Effector.PerRun, slot.Slot)
			}
		}
	}
	if workspace.User != "" {
		l.User = config.Sandbox{
			Name: name, Repos: spec.Repos, Keys: map[api.Service][]byte{api.Runhost: keys[api.Runhost]}, CA: ca,
			Size: workspace.Size, CABundle: s.CABundle,
		}
	}
	variable, err := json.Marshal(l.Sandboxd)
	if len(variable) > maxVariable {
		err = provider.Refusal(fmt.Sprintf(
			"the caBundle and the stdio MCP servers of a Sandbox may take %d KiB: keep only your own certificates in the caBundle", maxVariable>>10))
	}
	return l, err
}

// fetchToken lets a Sandbox's Custodian read its slots. Every replica derives the same, and no name has a slash.
func (s *settings) fetchToken(name string) string {
	return hex.EncodeToString(wire.SandboxKey(s.files.WireKey(api.Sandboxd), "fetch/"+name))
}

// newCA makes the authority that one Sandbox trusts, and nothing else does.
func newCA(name string) (certificate, key string, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", "", err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{Organization: []string{"jr2 Custodian"}, CommonName: name},
		// A Sandbox lives as long as its run waits, which has no bound.
		NotBefore: time.Now().Add(-24 * time.Hour), NotAfter: time.Now().AddDate(10, 0, 0),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private)
	if err != nil {
		return "", "", err
	}
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded})), err
}
