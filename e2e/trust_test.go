package e2e

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/prometheus/procfs"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/kit/wire"
)

func (w *world) files(service api.Service) config.Files {
	w.t.Helper()
	files, err := w.dev.Files(string(service))
	check(w.t, err)
	return files
}

func TestAClientsOwnCallerHeaderHasNoEffect(t *testing.T) {
	t.Parallel()
	w := common(t)
	run := w.start(w.operator, "approval", "")
	// Signed with authn's own key, and good for longer than the test lasts.
	signed, err := caller.Sign(w.files(api.Authn)[config.CallerPrivateFile], caller.Instance(), time.Now().Add(time.Hour))
	check(t, err)
	behindEnvoy := system.Client{URL: "http://" + w.processes("runhost")[0].Address}.With(caller.Header, signed)
	equal(t, "status of the signed header at runhost itself", w.do(behindEnvoy, "GET", api.GetRun.URL(run), "").Status, http.StatusOK)

	fill := strings.NewReplacer("{workflow}", "approval", "{run}", run, "{gate}", "review", "{hook}", "github", "{server}", "tracker",
		"{conversation}", "triager", "{delivery}", "first", "{file}", "none.js", "{page:.*}", "runs", "{opening}", run+".1", "{wrapper}", "approval", "{chart}", "none",
		"{workspace}", "none", "{sandbox}", "none", "{slot}", "none")
	bodies := map[*api.Route]string{api.AnswerGate: `{"type": "approve"}`, api.CancelRun: `{"type": "CANCEL"}`}
	clients := map[string]system.Client{"no token": {URL: w.dev.URL}, "another Workflow's token": w.as("bystander")}
	for _, route := range api.Routes() {
		path, body := fill.Replace(route.Path), bodies[route]
		if strings.Contains(path, "{") {
			t.Fatalf("this test has no value for a variable of %s", route)
		}
		ask := func(client system.Client) system.Reply {
			if !route.Stream {
				return w.do(client, route.Method, path, body)
			}
			status, err := client.Status(patient(t), route.Method, path, body) // An open feed has no end.
			check(t, err)
			return system.Reply{Status: status}
		}
		for name, client := range clients {
			want := ask(client)
			for _, header := range []string{signed, "instance"} {
				got := ask(client.With(caller.Header, header))
				if route == api.MakeSignInLink && got.Status == http.StatusOK { // Each link differs, and ends in its token's name.
					contains(t, got.Body, `.bystander"`)
					got.Body = want.Body
				}
				equal(t, fmt.Sprintf("%s with %s and jr2-caller %.10q", route, name, header), got, want)
			}
		}
	}
	equal(t, "history", w.causes(run), []string{api.CauseStart})

	started := w.start(w.as("starter").With(caller.Header, signed), "approval", "")
	equal(t, "startedBy", w.status(started).StartedBy.Name, "starter")
}

func TestTheInstanceTokenCannotPublish(t *testing.T) {
	t.Parallel()
	w := common(t)
	refusals := []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed}
	var statuses []int
	for _, p := range w.processes(append(serviceNames(), "envoy")...) {
		for _, address := range []string{p.Address, cmp.Or(p.Internal, p.Address)} {
			client := system.Client{URL: "http://" + address, Token: w.operator.Token}
			reply := w.do(client, api.Publish.Method, api.Publish.Path, `{"hash": "0123456789ab"}`)
			if statuses = append(statuses, reply.Status); !slices.Contains(refusals, reply.Status) {
				t.Errorf("%s at %s answered %+v, want a refusal before the body is read", p.Name, address, reply)
			}
		}
	}
	if !slices.Contains(statuses, http.StatusUnauthorized) {
		t.Errorf("statuses = %v, so no request met the route itself", statuses)
	}
}

func TestHookdoorsKeyCannotStartAnEffect(t *testing.T) {
	t.Parallel()
	w := common(t)
	ctx, effector := t.Context(), w.processes("effector")[0].Internal
	client := func(name, keysOf api.Service) *wire.Client { return wire.NewClient(name, w.files(keysOf).WireKey, nil) }
	runhost := client(api.Runhost, api.Runhost)
	boot, err := wire.CallAt(ctx, runhost, effector, api.PollBoot, api.BootQuery{})
	check(t, err)
	path := "/" + rand.Text()
	start := api.EffectStart{
		ID: rand.Text(), Boot: boot.ID, Kind: "http", Timeout: system.Patience.Milliseconds(),
		NotAfter: boot.Uptime + api.StartWindow.Milliseconds(),
		Request:  json.RawMessage(fmt.Sprintf(`{"method": "POST", "origin": %q, "path": [{"text": %q}]}`, w.target.URL, path)),
	}

	_, err = wire.CallAt(ctx, client(api.Hookdoor, api.Hookdoor), effector, api.StartEffect, start)
	equal(t, "status of hookdoor's start", refusal(err), http.StatusForbidden)
	_, err = wire.CallAt(ctx, client(api.Runhost, api.Hookdoor), effector, api.StartEffect, start)
	contains(t, fmt.Sprint(err), "status 401")
	equal(t, "requests", len(w.target.Requests(path)), 0)

	// Only the key was wrong: with runhost's, the same start goes out.
	w.await(func() error {
		boot, err := wire.CallAt(ctx, runhost, effector, api.PollBoot, api.BootQuery{})
		check(t, err)
		start.ID, start.NotAfter = rand.Text(), boot.Uptime+api.StartWindow.Milliseconds()
		state, err := wire.CallAt(ctx, runhost, effector, api.StartEffect, start)
		if check(t, err); state.State == api.EffectNever {
			return errors.New("the start came too late")
		}
		return nil
	})
	check(t, w.target.AwaitRequest(ctx, path))
	_, err = wire.CallAt(ctx, runhost, effector, api.PollBoot, api.BootQuery{Confirm: []string{start.ID}})
	check(t, err)
}

func TestOnlyTheEffectorIsGivenSecrets(t *testing.T) {
	t.Parallel()
	w := common(t)
	for _, service := range alwaysRunning {
		all := fmt.Sprintf("%s", w.files(service))
		for _, secret := range []string{"the-api-token", "the-hook-secret"} {
			equal(t, fmt.Sprintf("%s holds %s", service, secret), strings.Contains(all, secret), service == api.Effector)
		}
		equal(t, fmt.Sprintf("%s holds the database's address", service), strings.Contains(all, "postgres://"), service == api.Runhost)
		equal(t, fmt.Sprintf("%s holds the Instance token", service), strings.Contains(all, w.operator.Token), false)
	}
}

func TestThePrivateStoresNeedACredential(t *testing.T) {
	t.Parallel()
	w := common(t)
	address, err := w.dev.DatabaseURL()
	check(t, err)
	anonymous, err := url.Parse(address)
	check(t, err)
	anonymous.User = url.User(anonymous.User.Username())
	conn, err := pgconn.Connect(patient(t), anonymous.String())
	if err == nil {
		conn.Close(t.Context())
	}
	contains(t, fmt.Sprint(err), "password authentication failed")

	redis, err := net.Dial("tcp", w.processes("redis")[0].Address)
	check(t, err)
	defer redis.Close()
	_, err = redis.Write([]byte("PING\r\n"))
	check(t, err)
	reply, err := bufio.NewReader(redis).ReadString('\n')
	check(t, err)
	contains(t, reply, "-NOAUTH")
}

func TestEveryListenerIsOnLoopback(t *testing.T) {
	t.Parallel()
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		t.Skipf("this needs /proc: %v", err)
	}
	w := common(t)
	const listening = 0x0a
	for _, p := range w.processes() {
		process, err := proc.Proc(p.PID)
		check(t, err)
		// Those of another user, as Postgres's are under root, may be hidden. Its port finds it then.
		descriptors, _ := process.FileDescriptorTargets()
		// A table that changes while it is read may lack a line, so read it until it has this one.
		w.await(func() error {
			sockets, err := proc.NetTCP() //nolint:staticcheck // Netlink, its successor, is only faster.
			check(t, err)
			sockets6, _ := proc.NetTCP6() //nolint:staticcheck // As above. There is no table without IPv6.
			found := false
			for _, s := range append(sockets, sockets6...) {
				announced := strings.HasSuffix(p.Address, fmt.Sprintf(":%d", s.LocalPort))
				if s.St == listening && (announced || slices.Contains(descriptors, fmt.Sprintf("socket:[%d]", s.Inode))) {
					if found = true; !s.LocalAddr.IsLoopback() {
						t.Errorf("%s listens on %s, port %d", p.Name, s.LocalAddr, s.LocalPort)
					}
				}
			}
			if !found {
				return fmt.Errorf("no listener of %s was found", p.Name)
			}
			return nil
		})
	}
}
