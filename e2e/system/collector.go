package system

import (
	"context"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// Collector takes OTLP traces over HTTP and over gRPC, on one port.
type Collector struct {
	collectorpb.UnimplementedTraceServiceServer
	server *httptest.Server

	mu    sync.Mutex
	spans []Span
	raw   []byte
}

// Span is a span with the service that sent it.
type Span struct {
	*tracepb.Span
	Service string
}

// Trace returns the id of the span's trace, as traceparent spells it.
func (s Span) Trace() string { return hex.EncodeToString(s.TraceId) }

// Serves reports whether the span is of a request that its service got.
func (s Span) Serves() bool { return s.Kind == tracepb.Span_SPAN_KIND_SERVER }

// Attribute returns a text attribute, or "".
func (s Span) Attribute(key string) string { return attribute(s.Attributes, key) }

func attribute(attributes []*commonpb.KeyValue, key string) string {
	for _, a := range attributes {
		if a.Key == key {
			return a.Value.GetStringValue()
		}
	}
	return ""
}

// NewCollector starts a Collector on a free port.
func NewCollector() *Collector {
	c := &Collector{}
	overGRPC := grpc.NewServer()
	collectorpb.RegisterTraceServiceServer(overGRPC, c)
	mux := http.NewServeMux()
	mux.Handle("/", overGRPC)
	mux.HandleFunc("POST /v1/traces", c.serveHTTP)

	c.server = httptest.NewUnstartedServer(mux)
	c.server.Config.Protocols = new(http.Protocols)
	c.server.Config.Protocols.SetHTTP1(true)
	c.server.Config.Protocols.SetUnencryptedHTTP2(true)
	c.server.Start()
	return c
}

// Close stops the Collector.
func (c *Collector) Close() { c.server.Close() }

// Attach makes the Instance's next System send its traces here. protocol is http/protobuf or grpc.
func (c *Collector) Attach(in *Instance, protocol string) {
	in.Env["OTEL_EXPORTER_OTLP_ENDPOINT"] = c.server.URL
	in.Env["OTEL_EXPORTER_OTLP_PROTOCOL"] = protocol
	in.Env["OTEL_BSP_SCHEDULE_DELAY"] = "200"
}

func (c *Collector) serveHTTP(w http.ResponseWriter, r *http.Request) {
	var request collectorpb.ExportTraceServiceRequest
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = proto.Unmarshal(body, &request)
	}
	if err == nil {
		_, err = c.Export(r.Context(), &request)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

// Export stores a batch of spans.
func (c *Collector) Export(_ context.Context, request *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	raw, err := proto.Marshal(request)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.raw = append(c.raw, raw...)
	for _, resource := range request.ResourceSpans {
		service := attribute(resource.Resource.GetAttributes(), "service.name")
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				c.spans = append(c.spans, Span{span, service})
			}
		}
	}
	return &collectorpb.ExportTraceServiceResponse{}, err
}

// Spans returns all so far.
func (c *Collector) Spans() []Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

// Trace returns the spans so far of one trace.
func (c *Collector) Trace(id string) []Span {
	return slices.DeleteFunc(c.Spans(), func(s Span) bool { return s.Trace() != id })
}

// Dump returns all that was sent. Each text stands in it as it is, so it can be searched.
func (c *Collector) Dump() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.raw)
}
