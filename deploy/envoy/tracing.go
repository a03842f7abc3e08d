package envoy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// tracing is the standard OTEL_* variables in Envoy's terms, since Envoy does not read them.
type tracing struct {
	Cluster        cluster
	GRPC           bool
	URL, Authority string
	// TrustFile is empty unless the collector speaks TLS.
	TrustFile           string
	Headers, Attributes map[string]string
	// PerMillion is the share of traces to keep. With ParentBased, a client's own choice comes first.
	PerMillion  int
	ParentBased bool
}

func newTracing(s Settings) (_ *tracing, err error) {
	getenv := s.Getenv
	if getenv == nil {
		getenv = func(string) string { return "" }
	}
	at := s.Collector.URL
	t := &tracing{GRPC: s.Collector.GRPC, Authority: at.Host, URL: at.Scheme + "://" + at.Host + at.RequestURI()}
	port := "80"
	if at.Scheme == "https" {
		if port, t.TrustFile = "443", s.TrustFile; t.TrustFile == "" {
			return nil, errors.New("an https collector needs a file of roots for Envoy to trust")
		}
	}
	if t.Cluster, err = newCluster("collector", []string{net.JoinHostPort(at.Hostname(), cmp.Or(at.Port(), port))}); err != nil {
		return nil, err
	}
	if t.Headers, err = readHeaders(getenv, t.GRPC); err != nil {
		return nil, err
	}
	if t.Attributes, err = readPairs(getenv, "OTEL_RESOURCE_ATTRIBUTES"); err != nil {
		return nil, err
	}
	delete(t.Attributes, "service.name") // Envoy's is always "envoy".
	t.PerMillion, t.ParentBased, err = readSampler(getenv)
	return t, err
}

func readHeaders(getenv func(string) string, grpc bool) (map[string]string, error) {
	variable := "OTEL_EXPORTER_OTLP_TRACES_HEADERS"
	if getenv(variable) == "" {
		variable = "OTEL_EXPORTER_OTLP_HEADERS"
	}
	pairs, err := readPairs(getenv, variable)
	headers := map[string]string{}
	for name, value := range pairs {
		// Envoy reads %NAME% as a variable and %% as %. Over gRPC it wants the %% and then sends both.
		if grpc && strings.Contains(value, "%") {
			return nil, fmt.Errorf("%s holds a percent sign, which Envoy cannot send over gRPC: set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf", variable)
		}
		headers[strings.ToLower(name)] = strings.ReplaceAll(value, "%", "%%")
	}
	return headers, err
}

// readPairs reads a list of name=value with percent-encoded values. Its error quotes none of
// them, since one may be a credential.
func readPairs(getenv func(string) string, variable string) (map[string]string, error) {
	pairs := map[string]string{}
	for item := range strings.SplitSeq(getenv(variable), ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		name, encoded, found := strings.Cut(item, "=")
		value, err := url.PathUnescape(strings.TrimSpace(encoded))
		if !found || name == "" || err != nil {
			return nil, fmt.Errorf("%s is unreadable: write it as name=value,name=value with percent-encoded values", variable)
		}
		pairs[strings.TrimSpace(name)] = value
	}
	return pairs, nil
}

func readSampler(getenv func(string) string) (perMillion int, parentBased bool, err error) {
	const all = 1_000_000
	sampler := cmp.Or(getenv("OTEL_TRACES_SAMPLER"), "parentbased_always_on")
	root, parentBased := strings.CutPrefix(strings.ToLower(sampler), "parentbased_")
	switch root {
	case "always_on":
		return all, parentBased, nil
	case "always_off":
		return 0, parentBased, nil
	case "traceidratio":
		argument := cmp.Or(getenv("OTEL_TRACES_SAMPLER_ARG"), "1")
		if ratio, err := strconv.ParseFloat(argument, 64); err == nil && ratio >= 0 && ratio <= 1 {
			return int(math.Round(ratio * all)), parentBased, nil
		}
		return 0, false, fmt.Errorf("OTEL_TRACES_SAMPLER_ARG is %q: set it to a number from 0 to 1", argument)
	}
	return 0, false, fmt.Errorf("OTEL_TRACES_SAMPLER is %q: set it to always_on, always_off or traceidratio, with or without parentbased_ in front", sampler)
}
