package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// Collector is where the standard OTEL_* variables send traces. The services and Envoy must agree
// on it, and Envoy does not read those variables itself.
type Collector struct {
	// URL is whole: over HTTP it ends in the path to post to.
	URL  *url.URL
	GRPC bool
}

// FindCollector reads the variables. It returns nil when they ask for no traces.
func FindCollector(getenv func(string) string) (*Collector, error) {
	exporter := getenv("OTEL_TRACES_EXPORTER")
	base, exact := getenv("OTEL_EXPORTER_OTLP_ENDPOINT"), getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
	if strings.EqualFold(getenv("OTEL_SDK_DISABLED"), "true") || exporter == "none" || exporter+base+exact == "" {
		return nil, nil
	}
	if exporter != "" && exporter != "otlp" {
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q: set it to otlp or none", exporter)
	}

	collector := &Collector{}
	switch protocol := cmp.Or(getenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), getenv("OTEL_EXPORTER_OTLP_PROTOCOL")); protocol {
	case "grpc":
		collector.GRPC, base = true, cmp.Or(base, "http://localhost:4317")
	case "", "http/protobuf":
		base = strings.TrimSuffix(cmp.Or(base, "http://localhost:4318"), "/") + "/v1/traces"
	default:
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q: set it to http/protobuf or grpc", protocol)
	}
	address, err := url.Parse(cmp.Or(exact, base))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT is no URL: write it as http://host:port or https://host:port")
	}
	collector.URL = address
	return collector, nil
}
