package model

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"jr2.local/kit/config"
	"jr2.local/kit/secret"
)

// Providers is one version of the harness's files.
type Providers struct{ byName map[string]*provider }

type provider struct {
	config.Provider
	dialect
	name, host string
	scrubber   *secret.Scrubber
}

// dialect is one API.
type dialect interface {
	// system is the API's gen_ai.provider.name.
	system() string
	chat(ctx context.Context, s settings, r Request, w *watch) (Answer, error)
	// concede changes s so as to avoid what a refusal complains of, and reports whether it could.
	concede(s *settings, complaint string) bool
	list(ctx context.Context) ([]string, error)
	lookUp(ctx context.Context, id string) error
}

// Load reads the harness's files. It refuses a provider that it could not call safely.
func Load(files config.Files) (*Providers, error) {
	var harness config.Harness
	if err := files.Decode(config.SettingsFile, &harness); err != nil {
		return nil, err
	}
	roots, err := harness.Roots()
	if err != nil {
		return nil, err
	}
	// A bare Transport follows no redirect, and this one takes no proxy from the environment.
	transport := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     30 * time.Second,
	}
	all := &Providers{byName: map[string]*provider{}}
	for name, entry := range harness.Providers {
		if all.byName[name], err = newProvider(name, entry, files, client{transport}); err != nil {
			return nil, fmt.Errorf("provider %s: %w", name, err)
		}
	}
	return all, nil
}

func newProvider(name string, entry config.Provider, files config.Files, c client) (*provider, error) {
	base, err := url.Parse(entry.BaseURL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, fmt.Errorf("baseUrl %q is not an http or https URL", entry.BaseURL)
	}
	p := &provider{Provider: entry, name: name, host: base.Hostname(), scrubber: secret.NewScrubber()}
	var key secret.Value
	if entry.Secret != "" {
		if !config.Secure(base) {
			return nil, fmt.Errorf("the secret %s goes only over https or to loopback", entry.Secret)
		}
		if key, err = files.Secret(config.SecretFile(entry.Secret)); err != nil {
			return nil, err
		}
		p.scrubber = secret.NewScrubber(key)
	}
	switch entry.API {
	case config.OpenAICompletions:
		p.dialect = newOpenAI(entry.BaseURL, key, c)
	case config.AnthropicMessages:
		p.dialect = newAnthropic(entry.BaseURL, key, c)
	default:
		return nil, fmt.Errorf("this harness does not speak the api %q", entry.API)
	}
	return p, nil
}

// find splits <provider>/<id>.
func (all *Providers) find(model string) (*provider, string, error) {
	name, id, _ := strings.Cut(model, "/")
	p := all.byName[name]
	if id == "" {
		return nil, "", fmt.Errorf("the model %q is not <provider>/<id>", model)
	} else if p == nil {
		return nil, "", fmt.Errorf("the model %q names a provider that is not declared", model)
	}
	return p, id, nil
}

func (p *provider) limits(id string) config.Limits {
	own := p.Models[id]
	return config.Limits{ContextWindow: cmp.Or(own.ContextWindow, p.ContextWindow), MaxTokens: cmp.Or(own.MaxTokens, p.MaxTokens)}
}

// maxReason bounds the provider's words in a reason.
const maxReason = 1 << 10

// explain words a failure for people, without the key. It scrubs before it cuts.
func (p *provider) explain(err error) string {
	text := strings.Join(strings.Fields(p.scrubber.ScrubHead(err.Error()+"\n")), " ")
	if len(text) > maxReason {
		text = strings.ToValidUTF8(text[:maxReason], "") + "…"
	}
	return text
}
