package config_test

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

func TestAFolderHoldsExactlyWhatWasLastWritten(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd [name]")
	first := config.Files{config.SettingsFile: []byte("{}"), config.SecretFile("OLD"): []byte("one")}
	second := config.Files{config.SettingsFile: []byte("{}"), config.SecretFile("NEW"): []byte("two\r\n")}
	for _, files := range []config.Files{first, second} {
		if err := files.Write(dir); err != nil {
			t.Fatal(err)
		}
	}
	read, err := config.Read(dir)
	if err != nil || read.Digest() != second.Digest() || read.Digest() == first.Digest() {
		t.Fatalf("Read() = %v, %v", slices.Collect(maps.Keys(read)), err)
	}
	if value, err := read.Secret(config.SecretFile("NEW")); value.Reveal() != "two" {
		t.Errorf("Secret() = %q, %v", value.Reveal(), err)
	}
	if _, err := read.Secret(config.SecretFile("OLD")); err == nil {
		t.Error("a removed secret is still there")
	}
	if info, _ := os.Stat(filepath.Join(dir, "secret.NEW")); info.Mode().Perm() != 0o600 {
		t.Errorf("a secret has mode %v", info.Mode())
	}
}

func TestEachPairHasItsOwnKeyAndOnlyAuthnSignsCallers(t *testing.T) {
	ring := config.Keyring(strings.Repeat("r", 32))
	door, host, effector := ring.Files(api.Hookdoor), ring.Files(api.Runhost), ring.Files(api.Effector)
	if key := door.WireKey(api.Effector); key == nil || !bytes.Equal(key, effector.WireKey(api.Hookdoor)) {
		t.Error("hookdoor and the effector share no key")
	}
	if bytes.Equal(door.WireKey(api.Effector), host.WireKey(api.Effector)) {
		t.Error("hookdoor holds runhost's key to the effector")
	}
	for _, service := range api.Services {
		files := ring.Files(service)
		if _, has := files[config.CallerPrivateFile]; has != (service == api.Authn) {
			t.Errorf("%s holds the key that signs Callers: %v", service, has)
		}
		if has := files.WireKey(api.Converge) != nil; has != slices.Contains([]api.Service{api.Runhost, api.Harness, api.Mcpbroker}, service) {
			t.Errorf("%s shares a key with converge: %v", service, has)
		}
		if has := bytes.Equal(files.WireKey(api.Converge), host.WireKey(api.Converge)); has != (service == api.Runhost) {
			t.Errorf("%s holds the publish key: %v", service, has)
		}
	}
}

func TestFindCollector(t *testing.T) {
	const prefix = "OTEL_EXPORTER_OTLP_"
	for _, c := range []struct {
		env  map[string]string
		want string
	}{
		{nil, "none"},
		{map[string]string{prefix + "ENDPOINT": "http://c:4318/"}, "http://c:4318/v1/traces"},
		{map[string]string{prefix + "ENDPOINT": "http://c:4318", prefix + "TRACES_ENDPOINT": "https://t/in"}, "https://t/in"},
		{map[string]string{prefix + "ENDPOINT": "http://c:4317", prefix + "PROTOCOL": "grpc"}, "grpc http://c:4317"},
		{map[string]string{"OTEL_TRACES_EXPORTER": "otlp"}, "http://localhost:4318/v1/traces"},
		{map[string]string{prefix + "ENDPOINT": "http://c", "OTEL_SDK_DISABLED": "true"}, "none"},
		{map[string]string{prefix + "ENDPOINT": "c:4318"}, "error"},
		{map[string]string{"OTEL_TRACES_EXPORTER": "zipkin"}, "error"},
	} {
		collector, err := config.FindCollector(func(name string) string { return c.env[name] })
		got := "none"
		switch {
		case err != nil:
			got = "error"
		case collector != nil && collector.GRPC:
			got = "grpc " + collector.URL.String()
		case collector != nil:
			got = collector.URL.String()
		}
		if got != c.want {
			t.Errorf("%v: got %s (%v), want %s", c.env, got, err, c.want)
		}
	}
}
