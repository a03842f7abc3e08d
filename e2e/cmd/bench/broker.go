package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/prometheus/procfs"

	"jr2.local/e2e/system"
)

var broker = workload{
	name:    "broker",
	summary: "one caller calls an MCP tool, in turns directly and through mcpbroker",
	compare: benchBroker,
}

const echoCall = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"message":"hello"}}}`

func benchBroker(ctx context.Context, duration time.Duration) (err error) {
	server := mcp.NewServer(&mcp.Implementation{Name: "echo"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "echo"}, func(_ context.Context, _ *mcp.CallToolRequest, in map[string]string) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Echo: " + in["message"]}}}, nil, nil
	})
	echo := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	defer echo.Close()
	in, err := system.NewInstance()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, in.Remove()) }()
	front, err := in.StartBroker(ctx, echo.URL)
	if err != nil {
		return err
	}
	defer front.Stop()

	// Taking turns gives both the same share of whatever else the machine does.
	var direct, brokered result
	for end := time.Now().Add(duration); len(direct.latencies) == 0 || time.Now().Before(end); {
		if err := errors.Join(
			direct.timeCall(ctx, system.Client{URL: echo.URL}),
			brokered.timeCall(ctx, system.Client{URL: front.URL, Token: front.Grant([]byte(echoCall))}),
		); err != nil {
			return err
		}
	}
	slices.Sort(direct.latencies)
	slices.Sort(brokered.latencies)
	fmt.Printf("%-24s%12s%12s%12s\n", fmt.Sprint(len(direct.latencies), " calls each"), "direct", "mcpbroker", "added")
	row := func(label string, p int) {
		fmt.Printf("%-24s%12.2f%12.2f%12.2f\n", label, direct.percentile(p), brokered.percentile(p), brokered.percentile(p)-direct.percentile(p))
	}
	row("p10, ms", 10)
	row("median, ms", 50)
	row("p99, ms", 99)
	if process, err := procfs.NewProc(front.PID()); err == nil { // There may be no /proc.
		stat, err := process.Stat()
		fmt.Printf("%-24s%12s%12.2f\n", "its CPU per call, ms", "", stat.CPUTime()*1000/brokered.runs())
		return err
	}
	return nil
}

func (r *result) timeCall(ctx context.Context, client system.Client) error {
	client = client.With("Accept", "application/json, text/event-stream")
	began := time.Now()
	reply, err := client.Do(ctx, http.MethodPost, "", echoCall)
	r.latencies = append(r.latencies, time.Since(began))
	if err == nil && !strings.Contains(reply.Body, "Echo: hello") {
		return fmt.Errorf("%s answered %+v", client.URL, reply)
	}
	return err
}
