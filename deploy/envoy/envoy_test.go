package envoy_test

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"jr2.local/deploy/envoy"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

// These tests ask Envoy only whether it accepts the file. authn's tests send requests through it.

func settings() envoy.Settings {
	return envoy.Settings{
		Listen: "127.0.0.1:4000", AdminSocket: "admin.sock", AuthnGRPC: []string{"127.0.0.1:4001"},
		Upstreams: map[api.Service][]string{
			api.Authn: {"127.0.0.1:4002"}, api.Runhost: {"127.0.0.1:4003", "[::1]:4004"},
			api.Hookdoor: {"localhost:4005"}, api.ConsoleAPI: {"127.0.0.1:4006"},
		},
	}
}

func traced(grpc bool, env map[string]string) func(*envoy.Settings) {
	return func(s *envoy.Settings) {
		s.Collector = &config.Collector{URL: &url.URL{Scheme: "http", Host: "localhost:4318", Path: "/v1/traces"}, GRPC: grpc}
		s.Getenv = func(name string) string { return env[name] }
	}
}

func TestEnvoyAcceptsTheBootstrap(t *testing.T) {
	program, err := exec.LookPath("envoy")
	if err != nil {
		t.Fatal("envoy is not on PATH: run the tests with `make test`, which installs it")
	}
	awkward := map[string]string{
		"OTEL_EXPORTER_OTLP_HEADERS": `Api-Key=a%3Db "c" #d: {e}\, team=payments`,
		"OTEL_RESOURCE_ATTRIBUTES":   "région=Zürich%0Aadmin: {}, on=no",
		"OTEL_TRACES_SAMPLER":        "traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0.25",
	}
	for name, change := range map[string]func(*envoy.Settings){
		"no collector":       func(*envoy.Settings) {},
		"an awkward path":    func(s *envoy.Settings) { s.AdminSocket = `my "state": #1/é.sock` },
		"on Kubernetes":      func(s *envoy.Settings) { s.Internal, s.AuthnGRPC = "0.0.0.0:8081", []string{"localhost:8082"} },
		"HTTP collector":     traced(false, nil),
		"gRPC collector":     traced(true, nil),
		"awkward HTTP pairs": traced(false, awkward),
		"awkward gRPC pairs": traced(true, awkward),
	} {
		t.Run(name, func(t *testing.T) {
			s := settings()
			change(&s)
			text, err := envoy.Bootstrap(s)
			if err != nil {
				t.Fatal(err)
			}
			file := filepath.Join(t.TempDir(), "envoy.yaml")
			if err := os.WriteFile(file, text, 0o600); err != nil {
				t.Fatal(err)
			}
			validate := exec.CommandContext(t.Context(), program, "--mode", "validate", "--log-level", "warn", "--config-path", file)
			if out, err := validate.CombinedOutput(); err != nil || strings.Contains(strings.ToLower(string(out)), "deprecated") {
				t.Errorf("envoy: %v\n%s", err, out)
			}
		})
	}
}

func TestBadSettingsNameTheirCause(t *testing.T) {
	for want, change := range map[string]func(*envoy.Settings){
		"write it as ip:port":        func(s *envoy.Settings) { s.Listen = "localhost:4000" },
		"admin socket":               func(s *envoy.Settings) { s.AdminSocket = "@open-to-all" },
		"hookdoor has no address":    func(s *envoy.Settings) { delete(s.Upstreams, api.Hookdoor) },
		`"127.0.0.1" is no address`:  func(s *envoy.Settings) { s.AuthnGRPC = []string{"127.0.0.1"} },
		"needs a file of roots":      func(s *envoy.Settings) { traced(false, nil)(s); s.Collector.URL.Scheme = "https" },
		"OTLP_HEADERS is unreadable": traced(false, map[string]string{"OTEL_EXPORTER_OTLP_HEADERS": "Bearer hunter2"}),
		"cannot send over gRPC":      traced(true, map[string]string{"OTEL_EXPORTER_OTLP_HEADERS": "key=hunter2%25"}),
		`SAMPLER is "xray"`:          traced(false, map[string]string{"OTEL_TRACES_SAMPLER": "xray"}),
		`SAMPLER_ARG is "25"`:        traced(false, map[string]string{"OTEL_TRACES_SAMPLER": "traceidratio", "OTEL_TRACES_SAMPLER_ARG": "25"}),
	} {
		s := settings()
		change(&s)
		if _, err := envoy.Bootstrap(s); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Bootstrap() error = %v, want %q and no credential", err, want)
		}
	}
}
