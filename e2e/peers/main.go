// Peers runs the benchmark's workloads on DBOS or Temporal, for ../cmd/bench to time.
//
// A caller connects and writes a workload's name as a line. Peers does one run of it, and answers
// with a line: "ok" and the run's id, or an error.
//
// It is a module outside go.work, so that its dependencies raise none of the product's.
package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

const (
	stepsPerRun = 10
	// patience is how long an approval waits for its answer.
	patience = time.Hour
)

// workloads holds, by name, functions that do one whole run and return its id.
type workloads map[string]func(context.Context) (string, error)

type expense struct{ Amount int }

var (
	listen = flag.String("listen", "", "the `address` for callers")
	target = flag.String("target", "", "the `URL` that steps call")
	// The default keeps two idle connections, and would have most steps dial.
	httpClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}
)

func main() {
	flag.Parse()
	open, known := map[string]func(store string) (workloads, error){"DBOS": openDBOS, "Temporal": openTemporal}[flag.Arg(0)]
	if !known {
		log.Fatal("usage: PEER_STORE=<Postgres URL or Temporal address> peers -listen ADDRESS -target URL DBOS|Temporal")
	}
	peer, err := open(os.Getenv("PEER_STORE"))
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}
	for {
		conn, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		go peer.serve(conn)
	}
}

func (w workloads) serve(conn net.Conn) {
	defer conn.Close()
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		if run, known := w[lines.Text()]; !known {
			fmt.Fprintln(conn, "no such workload")
		} else if id, err := run(context.Background()); err != nil {
			fmt.Fprintf(conn, "%q\n", err)
		} else {
			fmt.Fprintln(conn, "ok", id)
		}
	}
}

// call is one step of steps10.
func call(ctx context.Context, run string, step int) (int, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, fmt.Sprintf("%s/%s/%d", *target, run, step), http.NoBody)
	if err != nil {
		return 0, err
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusNoContent {
		return 0, fmt.Errorf("the target answered %s", response.Status)
	}
	return response.StatusCode, nil
}

// approved fails unless a run ended with the answer that it was sent.
func approved(result string, err error) error {
	if err == nil && result != "approve" {
		return fmt.Errorf("an approval ended with %q", result)
	}
	return err
}
