package app_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"jr2.local/kit/api"
	"jr2.local/kit/servicetest"
)

// burst sends requests side by side, wants each to succeed, and counts them by the replica that answered.
func (d *door) burst() map[string]int {
	d.t.Helper()
	var mu sync.Mutex
	var clients sync.WaitGroup
	served := map[string]int{}
	for range 16 {
		clients.Go(func() {
			for range 10 {
				got, err := d.try("POST /workflows/release/runs", asCI)
				if err != nil || got.Status != http.StatusOK {
					d.t.Errorf("got %d %s, error %v", got.Status, got.Body, err)
				}
				mu.Lock()
				served[got.Echo.Address]++
				mu.Unlock()
			}
		})
	}
	clients.Wait()
	return served
}

func TestAKilledReplicaOfTwoFailsNoRequest(t *testing.T) {
	d := newDoor(t)
	second := d.addBackend(api.Runhost)
	// This authn passes its probes until it is killed, before any request.
	listener, err := net.Listen("tcp", freeAddress(t))
	must(t, err)
	doomed := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(doomed, health.NewServer())
	go doomed.Serve(listener) //nolint:errcheck // It ends only when it is stopped.
	d.settings.AuthnGRPC = append(d.settings.AuthnGRPC, listener.Addr().String())
	d.open()
	d.awaitHealth(second.address, true)
	d.awaitHealth(listener.Addr().String(), true)

	second.kill()
	doomed.Stop()
	d.burst()

	second.start(t)
	d.awaitHealth(second.address, true)
	servicetest.Eventually(t, "both replicas serve", func() bool { return len(d.burst()) == 2 })
}

func TestADrainingReplicaGetsNoNewRequest(t *testing.T) {
	d := newDoor(t)
	second, third := d.addBackend(api.Runhost), d.addBackend(api.Runhost)
	d.settings.AuthnGRPC = append(d.settings.AuthnGRPC, freeAddress(t))
	leaving, finish := startDraining(t, d.settings.AuthnGRPC[1])
	d.open()

	second.draining.Store(true)
	third.draining.Store(true)
	var drain sync.WaitGroup
	drain.Go(leaving.Stop)
	for _, address := range []string{second.address, third.address, d.settings.AuthnGRPC[1]} {
		d.awaitHealth(address, false)
	}
	// Envoy's workers hear of a probe's result a moment after its admin page does.
	servicetest.Eventually(t, "one replica serves", func() bool { return len(d.burst()) == 1 })
	finish()
	if served := d.burst(); len(served) != 1 || served[d.backends[api.Runhost].address] == 0 {
		t.Errorf("requests by replica: %v", served)
	}
	drain.Wait()
}

func TestAnOutageIs503AndARestartServesAtOnce(t *testing.T) {
	d := newDoor(t).open()
	runhost := d.backends[api.Runhost]
	runhost.kill()
	d.awaitHealth(runhost.address, false)
	d.refused("with no runhost", d.send("GET /runs", asCI), http.StatusServiceUnavailable, "unavailable")
	runhost.start(t)
	d.caller(d.send("GET /runs", asCI))

	d.authn.Stop()
	d.awaitHealth(d.settings.AuthnGRPC[0], false)
	got := d.send("GET /runs", asCI, "Origin: "+opsOrigin)
	d.refused("with no authn", got, http.StatusServiceUnavailable, "unavailable")
	if got.Header.Get("Retry-After") == "" || got.Header.Get(allowOrigin) != opsOrigin {
		t.Errorf("with no authn: %v", got.Header)
	}
	if got := d.send("POST /hooks/github"); got.Echo.Service != api.Hookdoor {
		t.Errorf("a delivery needs no authn, yet got %+v", got)
	}
	startAuthn(t, d.settings.AuthnGRPC[0], defaultSettings())
	d.caller(d.send("GET /runs", asCI))
}

func TestEnvoyMayStartFirst(t *testing.T) {
	d := newDoor(t)
	d.authn.Stop()
	d.backends[api.Runhost].kill()
	envoy := d.launch()
	d.awaitHealth(d.settings.AuthnGRPC[0], false)

	d.backends[api.Runhost].start(t)
	startAuthn(t, d.settings.AuthnGRPC[0], defaultSettings())
	must(t, envoy.WaitReady(d.patience()))
	d.caller(d.send("GET /runs", asCI))
}

func TestARequestThatArrivedIsNeverResent(t *testing.T) {
	d := newDoor(t)
	first, second := d.backends[api.Runhost], d.addBackend(api.Runhost)
	d.open()
	for _, request := range []string{"POST /workflows/release/runs?crash", "POST /workflows/release/runs?busy", "GET /runs?crash"} {
		before := first.requests.Load() + second.requests.Load()
		got := d.send(request, asCI, "X-Envoy-Retry-On: 5xx,reset", "X-Envoy-Max-Retries: 3", "X-Forwarded-For: 10.0.0.1")
		if arrived := first.requests.Load() + second.requests.Load() - before; arrived != 1 || got.Status != http.StatusServiceUnavailable {
			t.Errorf("%s arrived %d times and got %d", request, arrived, got.Status)
		}
	}
}

func TestTheLargestDeliveryArrivesWhole(t *testing.T) {
	d := newDoor(t).open()
	response, err := http.Post("http://"+d.settings.Listen+"/hooks/github", "application/json", bytes.NewReader(make([]byte, api.MaxDelivery)))
	must(t, err)
	defer response.Body.Close()
	var got echo
	if err := json.NewDecoder(response.Body).Decode(&got); err != nil || got.Bytes != api.MaxDelivery {
		t.Errorf("%d bytes arrived, error %v", got.Bytes, err)
	}
}

func TestFeedsAreNeitherCappedNorTimedOut(t *testing.T) {
	d := newDoor(t).open()
	const pastEnvoysDefault = 1100
	request, err := http.NewRequestWithContext(d.patience(), http.MethodGet, "http://"+d.settings.Listen+"/runs/r1/events?hold", nil)
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+ciToken)
	for i := range pastEnvoysDefault {
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			t.Fatalf("feed %d got %d", i, response.StatusCode)
		}
	}

	var dump struct {
		Configs []struct {
			RouteConfig struct {
				VirtualHosts []struct {
					Routes []struct {
						Name  string
						Route struct{ Timeout string }
					}
				} `json:"virtual_hosts"`
			} `json:"route_config"`
		}
	}
	must(t, json.Unmarshal([]byte(d.admin("/config_dump?resource=dynamic_route_configs")), &dump))
	timeouts := fmt.Sprint(dump)
	for _, route := range api.Routes() {
		if untimed := strings.Contains(timeouts, "{"+route.String()+" {0s}}"); untimed != route.Stream {
			t.Errorf("%s has no timeout = %v", route, untimed)
		}
	}
}
