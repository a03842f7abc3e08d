package kube

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/instance"
	"jr2.local/deploy/envoy"
	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/kit/secret"
)

const (
	mountPath = "/etc/jr2/"
	// The keys of storesSecret.
	databaseKey, redisKey = "database-url", "redis-url"
)

// storesSecret is the user's own, with the URLs of a managed Postgres and Redis.
var storesSecret = secrets.of("stores")

func address(part, port string) []string {
	return []string{net.JoinHostPort(services.of(part).Name, port)}
}

// readSite reads the keys and tokens that the namespace has, and draws those that it lacks. It writes nothing.
func (t *target) readSite(ctx context.Context) error {
	t.site = compile.Site{URL: t.settings.URL, Secrets: t.Secrets, Replicas: map[api.Service][]string{}, Idle: true}
	for _, service := range api.Services {
		t.site.Replicas[service] = address(string(service), internalPort)
	}
	root, err := t.keep(ctx, rootKey)
	if err != nil {
		return err
	}
	t.site.Keyring = config.Keyring(root)
	// With a digest of the root key, Instances of one name in two clusters can share a Redis.
	t.site.RedisPrefix = fmt.Sprintf("jr2:%s:%.12s:", t.Plan.Config.Name, config.Files{"redis": []byte(root)}.Digest())
	if err := t.readTokens(ctx); err != nil {
		return err
	}
	if t.settings.Overlay == instance.Production {
		return t.readStores(ctx)
	}
	postgres, err := t.keep(ctx, "postgres")
	if err != nil {
		return err
	}
	redis, err := t.keep(ctx, "redis")
	t.site.DatabaseURL = secret.New("postgres://jr2:" + postgres + "@jr2-postgres:5432/postgres?sslmode=disable")
	t.site.RedisURL = secret.New("redis://:" + redis + "@jr2-redis:6379")
	return err
}

// keep returns a value that is drawn once.
func (t *target) keep(ctx context.Context, name string) (string, error) {
	files, err := t.readSecret(ctx, secrets.of(name))
	switch {
	case len(files) == 0:
		files = config.Files{valueKey: []byte(compile.Draw("jr2k_"))}
		o := secretObject(secrets.of(name), files)
		o.SetLabels(map[string]string{managedBy: "jr2"})
		t.drawn = append(t.drawn, o)
	case len(files[valueKey]) == 0:
		return "", fmt.Errorf("%s already has a %s that is not jr2's: rename it, or choose another namespace", t.Cluster, secrets.of(name))
	}
	return string(files[valueKey]), err
}

func (t *target) readTokens(ctx context.Context) error {
	stored, err := t.tokens(ctx)
	if err != nil {
		return err
	}
	t.site.Tokens = map[string]secret.Value{}
	for _, name := range append([]string{caller.InstanceName}, slices.Sorted(maps.Keys(t.Plan.Config.Tokens))...) {
		value, ok := stored[name]
		if !ok {
			// One that was restored by hand has its value and no label.
			files, err := t.readSecret(ctx, tokenRef(name))
			if err != nil {
				return err
			}
			if value, err = files.Secret(valueKey); err != nil {
				value = drawToken(name)
			}
			t.drawn = append(t.drawn, tokenObject(name, value))
		}
		t.site.Tokens[name] = value
		delete(stored, name)
	}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		t.undeclared = append(t.undeclared, tokenRef(name))
	}
	return nil
}

var settledTLS = regexp.MustCompile(`\bsslmode=(verify-full|verify-ca|require|disable)\b`)

func (t *target) readStores(ctx context.Context) error {
	files, err := t.readSecret(ctx, storesSecret)
	if err != nil {
		return err
	}
	database, redis := strings.TrimSpace(string(files[databaseKey])), strings.TrimSpace(string(files[redisKey]))
	t.site.DatabaseURL, t.site.RedisURL = secret.New(database), secret.New(redis)
	switch {
	case database == "" || redis == "":
		return fmt.Errorf("the production overlay needs the %s in %s, with the keys %s and %s", storesSecret, t.Cluster, databaseKey, redisKey)
	case !settledTLS.MatchString(database):
		return fmt.Errorf("the %s of the %s could go without TLS unnoticed: give it sslmode=verify-full, or disable behind a proxy that encrypts", databaseKey, storesSecret)
	}
	return cmp.Or(t.allows("postgres", database, "5432"), t.allows("redis", redis, "6379"))
}

var urlHosts = regexp.MustCompile(`^\w+://(?:[^/?]*@)?([^/?]*)`)

// allows refuses a URL whose port the NetworkPolicy for that server would block, since that shows only as timeouts.
func (t *target) allows(server, url, usualPort string) error {
	r := policies.of("to-" + server)
	type rule struct {
		Ports []struct {
			Port any `json:"port"`
		} `json:"ports"`
	}
	policy := as[struct {
		Spec struct {
			Egress []rule `json:"egress"`
		} `json:"spec"`
	}](t.manifests.find(r))
	open := map[string]bool{}
	for _, rule := range policy.Spec.Egress {
		if len(rule.Ports) == 0 {
			return nil
		}
		for _, each := range rule.Ports {
			open[fmt.Sprint(each.Port)] = true
		}
	}
	hosts := urlHosts.FindStringSubmatch(url)
	if len(open) == 0 || hosts == nil {
		return nil
	}
	for host := range strings.SplitSeq(hosts[1], ",") {
		_, port, _ := net.SplitHostPort(host)
		if port = cmp.Or(port, usualPort); !open[port] {
			if strings.Trim(port, "0123456789") != "" { // It may be part of a password.
				return fmt.Errorf("the URL of %s is unreadable: percent-encode its password", server)
			}
			return fmt.Errorf("the URL of %s has the port %s, which the %s does not allow: add it in the Instance's patches", server, port, r)
		}
	}
	return nil
}

// envoyFiles takes the OTEL_* variables from the ConfigMaps that Envoy's Deployment names.
func (t *target) envoyFiles() (files config.Files, err error) {
	variables := map[string]string{}
	for _, container := range as[workload](t.manifests.find(deployments.of(envoyName))).Spec.Template.Spec.Containers {
		for _, from := range container.EnvFrom {
			if from.ConfigMapRef != nil {
				maps.Copy(variables, as[corev1.ConfigMap](t.manifests.find(configMaps.named(from.ConfigMapRef.Name))).Data)
			}
		}
	}
	files = config.Files{}
	settings := envoy.Settings{
		Listen: "0.0.0.0:" + publicPort, Internal: "0.0.0.0:" + internalPort, AdminSocket: "/run/envoy/admin.sock",
		AuthnGRPC: address(string(api.Authn), grpcPort), Upstreams: map[api.Service][]string{},
		Getenv: func(name string) string { return variables[name] }, TrustFile: "/etc/ssl/certs/ca-certificates.crt",
	}
	for _, service := range api.Services {
		settings.Upstreams[service] = address(string(service), publicPort)
	}
	if settings.Collector, err = config.FindCollector(settings.Getenv); err != nil {
		return nil, err
	}
	if at := settings.Collector; at != nil {
		if err := t.allows("collector", at.URL.String(), map[string]string{"http": "80", "https": "443"}[at.URL.Scheme]); err != nil {
			return nil, err
		}
		if bundle := t.Plan.Config.CABundle; bundle != "" && at.URL.Scheme == "https" {
			settings.TrustFile, files["trust.pem"] = mountPath+"trust.pem", []byte(bundle)
		}
	}
	if t.record.hasTLS() {
		settings.CertificateFile, files["certificate.yaml"] = mountPath+"certificate.yaml", envoy.Certificate("/etc/tls")
	}
	files["envoy.yaml"], err = envoy.Bootstrap(settings)
	return files, err
}

// readAtStart returns a digest of what a part does not read again while it runs.
func (t *target) readAtStart(part string, files config.Files) string {
	once := config.Files{"caBundle": []byte(t.Plan.Config.CABundle), config.DatabaseURLFile: files[config.DatabaseURLFile], config.RedisURLFile: files[config.RedisURLFile]}
	if part == envoyName {
		once = maps.Clone(files)
	}
	once[rootKey] = t.site.Keyring // So that the digest gives no password away.
	return once.Digest()[:16]
}
