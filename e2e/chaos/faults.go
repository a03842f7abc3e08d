package chaos

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"jr2.local/kit/api"
)

const (
	faultRolling = "rolling restart"

	brief = 300 * time.Millisecond
	// pastLease outlasts a lease of 4 s, and a poll for those that have lapsed.
	pastLease = 5 * time.Second
)

// faultKind is one way to hurt the cluster.
type faultKind struct {
	name string
	// victims matches the labels of the processes or links that it may strike.
	victims string
	// share is how many of them each deck of the schedule holds.
	share int
	// One lasts from length to half as long again.
	length time.Duration
	inject injection
}

// injection returns once the fault is over, with the number of things that it struck.
type injection func(context.Context, *cluster, Fault) (hits int, err error)

const (
	toPostgres = `>postgres$`
	toEffector = `^runhost-\d>effector-`
	toService  = `^(envoy|hookdoor-\d|console-api-\d)>.*-\d`
	toRedis    = `>redis$`
	toTarget   = `>target$`
)

var faultKinds = []faultKind{
	{"SIGKILL runhost", `^runhost-\d$`, 2, brief, kill},
	{"SIGKILL effector", `^effector-\d$`, 2, brief, kill},
	{"SIGKILL authn, hookdoor or console-api", `^(authn|hookdoor|console-api)-\d$`, 3, brief, kill},
	{"SIGKILL harness", `^harness-\d$`, 1, brief, kill},
	{"SIGKILL mcpbroker", `^mcpbroker-\d$`, 1, brief, kill},
	{"SIGSTOP runhost past a lease", `^runhost-\d$`, 1, pastLease, freeze},
	{"SIGSTOP effector past a lease", `^effector-\d$`, 1, pastLease, freeze},
	{"SIGSTOP harness past a lease", `^harness-\d$`, 1, pastLease, freeze},
	{"SIGSTOP authn, hookdoor or console-api", `^(authn|hookdoor|console-api)-\d$`, 1, 2 * time.Second, freeze},
	{"Postgres killed", `^postgres$`, 1, brief, kill},
	{"Redis stopped and emptied", `^redis$`, 1, 2 * time.Second, emptyRedis},
	{"Redis flushed", `^redis$`, 1, 0, flushRedis},
	{"Envoy restarted", `^envoy$`, 1, 0, kill},

	{"commit succeeds and its answer is lost", toPostgres, 5, 2 * brief, tampering(loseCommit)},
	{"statement arrives after its sender gave up", toPostgres, 2, brief / 3, tampering(arriveLate)},
	{"cut to Postgres", toPostgres, 2, brief, cut},
	{"slow to Postgres", toPostgres, 2, time.Second, tampering(slow)},
	{"stalled to Postgres past a lease", toPostgres, 1, pastLease, tampering(stall)},
	{"effector's answer is lost", toEffector, 2, time.Second, tampering(loseAnswer)},
	{"Effect arrives after its sender gave up", toEffector, 2, time.Second, tampering(arriveLate)},
	{"cut to an effector", toEffector, 1, pastLease, cut},
	{"slow to an effector", toEffector, 1, time.Second, tampering(slow)},
	{"service's answer is lost", toService, 3, time.Second, tampering(loseAnswer)},
	{"answer to a harness or of sandbox-manager is lost", `^harness-\d>.*-\d$|^runhost-\d>sandbox-manager-`, 3, 2 * time.Second, tampering(loseAnswer)},
	{"cut between services", toService, 3, time.Second, cut},
	{"slow between services", toService, 3, time.Second, tampering(slow)},
	{"cut to Redis", toRedis, 2, time.Second, cut},
	{"slow to Redis", toRedis, 2, time.Second, tampering(slow)},
	{"cut to the target", toTarget, 2, brief, cut},
	{"slow to the target", toTarget, 1, time.Second, tampering(slow)},
}

// sandboxFaultKinds need a run with a Workspace.
var sandboxFaultKinds = []faultKind{
	{"SIGKILL sandbox-manager", `^sandbox-manager-\d$`, 1, brief, kill},
	{"SIGSTOP sandbox-manager", `^sandbox-manager-\d$`, 1, pastLease, freeze},
	{"SIGKILL sandboxd", `^sandboxes$`, 2, 3 * time.Second, duringToolCall(killInSandbox(api.Sandboxd))},
	{"SIGKILL Custodian", `^sandboxes$`, 1, 0, killInSandbox(api.Custodian)},
	{"SIGKILL Sandbox Effector", `^sandboxes$`, 1, 0, killInSandbox(api.SandboxEffector)},
}

func kindsFor(sandboxes bool) []faultKind {
	if sandboxes {
		return slices.Concat(faultKinds, sandboxFaultKinds)
	}
	return faultKinds
}

func kill(ctx context.Context, c *cluster, f Fault) (int, error) {
	p := c.processes[f.Victim]
	if p == c.postgres {
		if err := p.killChildren(); err != nil {
			return 0, err
		}
	}
	if err := p.end(ctx, syscall.SIGKILL); err != nil {
		return 0, err
	}
	sleep(ctx, f.Length)
	return 1, p.start(ctx)
}

func freeze(ctx context.Context, c *cluster, f Fault) (int, error) {
	p := c.processes[f.Victim]
	if err := p.signal(syscall.SIGSTOP); err != nil {
		return 0, err
	}
	sleep(ctx, f.Length)
	return 1, p.signal(syscall.SIGCONT)
}

func emptyRedis(ctx context.Context, c *cluster, f Fault) (int, error) {
	if err := c.redis.end(ctx, syscall.SIGTERM); err != nil {
		return 0, err
	}
	sleep(ctx, f.Length)
	return 1, errors.Join(os.RemoveAll(c.Path(nameRedis+"/dump.rdb")), c.redis.start(ctx))
}

func flushRedis(ctx context.Context, c *cluster, _ Fault) (int, error) {
	options, err := redis.ParseURL(c.redisURL)
	if err != nil {
		return 0, err
	}
	client := redis.NewClient(options)
	defer client.Close()
	return 1, client.FlushAll(ctx).Err()
}

// cut ends a link's connections, and refuses new ones.
func cut(ctx context.Context, c *cluster, f Fault) (int, error) {
	l := c.links[f.Victim]
	l.block()
	hits := l.cut()
	sleep(ctx, f.Length)
	return hits, l.unblock()
}

// meddler acts on a chunk. during ends with the fault.
type meddler func(during context.Context, c chunk, hit func()) (pass bool)

func tampering(meddle meddler) injection {
	return func(ctx context.Context, c *cluster, f Fault) (int, error) {
		during, cancel := context.WithTimeout(ctx, f.Length)
		defer cancel()
		var hits atomic.Int64
		l := c.links[f.Victim]
		l.tamper.Store(new(tamper(func(c chunk) bool { return meddle(during, c, func() { hits.Add(1) }) })))
		<-during.Done()
		l.tamper.Store(nil)
		return int(hits.Load()), nil
	}
}

func slow(during context.Context, _ chunk, hit func()) bool {
	hit()
	sleep(during, brief)
	return true
}

func stall(during context.Context, _ chunk, hit func()) bool {
	hit()
	<-during.Done()
	return true
}

func loseAnswer(_ context.Context, c chunk, hit func()) bool {
	if !c.toServer {
		hit()
	}
	return c.toServer
}

// arriveLate hangs up on the sender, and hands its request over once it has had time to act on that.
func arriveLate(_ context.Context, c chunk, hit func()) bool {
	if !c.toServer {
		return false
	}
	hit()
	_ = c.client.Close()
	time.Sleep(brief)
	_, _ = c.server.Write(c.data) // The server may be gone too.
	time.Sleep(brief)
	return false
}

func loseCommit(_ context.Context, c chunk, hit func()) bool {
	lost := !c.toServer && confirmsCommit(c.data)
	if lost {
		hit()
	}
	return !lost
}

// confirmsCommit reports whether Postgres says that it inserted rows, met no error, and is out of
// the transaction. It says the last only once the commit is on disk.
func confirmsCommit(answer []byte) bool {
	inserted := bytes.Count(answer, []byte("INSERT 0 ")) > bytes.Count(answer, []byte("INSERT 0 0\x00"))
	return inserted && !bytes.Contains(answer, []byte("SERROR\x00")) && bytes.HasSuffix(answer, []byte("Z\x00\x00\x00\x05I"))
}
