package app_test

import (
	"context"
	"encoding/hex"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.opentelemetry.io/otel"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"jr2.local/kit/config"
	"jr2.local/kit/servicetest"
)

const (
	traceID     = "4bf92f3577b34da6a3ce929d0e0e4736"
	traceparent = "traceparent: 00-" + traceID + "-00f067aa0ba902b7-"
)

// authnSpans is set up once, since a tracer keeps the first provider that it is given.
var authnSpans = sync.OnceValue(func() *tracetest.InMemoryExporter {
	spans := tracetest.NewInMemoryExporter()
	otel.SetTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSyncer(spans)))
	return spans
})

// collector takes OTLP over HTTP and gRPC.
type collector struct {
	otlp.UnimplementedTraceServiceServer
	mu sync.Mutex
	// names holds the name of each span of the test's trace, by id, and text all that was exported.
	names        map[string]string
	text, apiKey string
}

func (c *collector) Export(_ context.Context, request *otlp.ExportTraceServiceRequest) (*otlp.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.text += prototext.Format(request)
	for _, resource := range request.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				if hex.EncodeToString(span.GetTraceId()) == traceID {
					c.names[hex.EncodeToString(span.GetSpanId())] = span.GetName()
				}
			}
		}
	}
	return &otlp.ExportTraceServiceResponse{}, nil
}

// collect points the door's Envoy at a new collector.
func (d *door) collect(overGRPC, overTLS bool, env map[string]string) *collector {
	c, rpc := &collector{names: map[string]string{}}, grpc.NewServer()
	otlp.RegisterTraceServiceServer(rpc, c)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		c.apiKey = r.Header.Get("Api-Key")
		c.mu.Unlock()
		if overGRPC {
			rpc.ServeHTTP(w, r)
			return
		}
		var request otlp.ExportTraceServiceRequest
		if body, err := io.ReadAll(r.Body); err == nil && r.URL.Path == "/v1/traces" && proto.Unmarshal(body, &request) == nil {
			_, _ = c.Export(r.Context(), &request)
		}
	}))
	if overTLS {
		server.EnableHTTP2 = overGRPC
		server.StartTLS()
		d.settings.TrustFile = filepath.Join(d.dir, "roots.pem")
		must(d.t, os.WriteFile(d.settings.TrustFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	} else {
		server.Config.Protocols = new(http.Protocols)
		server.Config.Protocols.SetHTTP1(!overGRPC)
		server.Config.Protocols.SetUnencryptedHTTP2(overGRPC)
		server.Start()
	}
	d.t.Cleanup(server.Close)
	at, err := url.Parse(server.URL + "/v1/traces")
	must(d.t, err)
	d.settings.Collector = &config.Collector{URL: at, GRPC: overGRPC}
	d.settings.Getenv = func(name string) string { return env[name] }
	return c
}

func TestAClientsTraceRunsThroughEnvoyAndTheCheck(t *testing.T) {
	for name, over := range map[string]struct{ grpc, tls bool }{
		"http": {}, "https": {tls: true}, "grpc": {grpc: true}, "grpc with TLS": {grpc: true, tls: true},
	} {
		t.Run(name, func(t *testing.T) {
			authnSpans().Reset()
			d, key := newDoor(t), "50% off"
			if over.grpc {
				key = "half off"
			}
			c := d.collect(over.grpc, over.tls, map[string]string{
				"OTEL_EXPORTER_OTLP_HEADERS": "Api-Key=" + url.PathEscape(key), "OTEL_RESOURCE_ATTRIBUTES": "team=payments",
			})
			got := d.open().send("GET /runs/r1?code=hunter2", asCI, traceparent+"01")

			checks := authnSpans().GetSpans()
			if len(checks) != 1 || checks[0].Name != "check" {
				t.Fatalf("authn's spans: %+v", checks)
			}
			parents := []string{checks[0].Parent.SpanID().String(), strings.Split(got.Echo.Header.Get("Traceparent"), "-")[2]}
			servicetest.Eventually(t, "Envoy has exported the parents of authn's and the service's spans", func() bool {
				c.mu.Lock()
				defer c.mu.Unlock()
				return c.names[parents[0]] != "" && c.names[parents[1]] != "" && strings.Contains(c.text, `"GET /runs/{run}"`)
			})
			c.mu.Lock()
			defer c.mu.Unlock()
			for text, want := range map[string]bool{`"envoy"`: true, `"payments"`: true, `"/runs/r1"`: true, "hunter2": false, ciToken: false} {
				if strings.Contains(c.text, text) != want {
					t.Errorf("the spans hold %s = %v:\n%s", text, !want, c.text)
				}
			}
			if c.apiKey != key {
				t.Errorf("the collector got the key %q", c.apiKey)
			}
		})
	}
}

func TestEnvoySamplesAsTheVariablesSay(t *testing.T) {
	// The flags that a service gets when the client sends none, 00 and 01.
	for sampler, want := range map[string]string{"": "01 00 01", "always_on": "01 01 01", "always_off": "00 00 00", "parentbased_traceidratio": "00 00 01"} {
		t.Run(sampler, func(t *testing.T) {
			d := newDoor(t)
			d.collect(false, false, map[string]string{"OTEL_TRACES_SAMPLER": sampler, "OTEL_TRACES_SAMPLER_ARG": "0"})
			d.open()
			var flags []string
			for _, header := range []string{"Accept: */*", traceparent + "00", traceparent + "01"} {
				parent := d.send("GET /runs", asCI, header).Echo.Header.Get("Traceparent")
				flags = append(flags, parent[strings.LastIndex(parent, "-")+1:])
			}
			if got := strings.Join(flags, " "); got != want {
				t.Errorf("flags = %s, want %s", got, want)
			}
		})
	}
}
