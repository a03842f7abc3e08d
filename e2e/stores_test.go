package e2e

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/local"
)

func freePort(t *testing.T) *local.Port {
	port, err := local.ReserveFreePort()
	check(t, err)
	t.Cleanup(port.Release)
	return port
}

func launch(t *testing.T, program local.Program) *local.Process {
	t.Helper()
	var log system.Transcript
	process, err := program.Start(&log)
	check(t, err)
	t.Cleanup(func() {
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		process.Stop(ended)
	})
	if err := process.WaitReady(patient(t)); err != nil {
		t.Fatalf("%v:\n%s", err, &log)
	}
	return process
}

// listening runs a program that is ready once its port takes connections.
func listening(port *local.Port, program string, args ...string) local.Program {
	return local.Program{
		Command: func() *exec.Cmd { return exec.Command(program, args...) }, StopSignal: syscall.SIGKILL, KillSignal: syscall.SIGKILL,
		Ready: func(context.Context) error {
			conn, err := net.Dial("tcp", port.Address())
			if err != nil {
				return err
			}
			return conn.Close()
		},
	}
}

func query[T any](t *testing.T, url, sql string) []T {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	defer conn.Close(t.Context())
	rows, _ := conn.Query(t.Context(), sql) // CollectRows has the error.
	values, err := pgx.CollectRows(rows, pgx.RowTo[T])
	check(t, err)
	return values
}

// postgresPair is a primary and its synchronous standby, which both speak TLS.
type postgresPair struct {
	primaryURL, standbyURL, bothURL string
	primary                         *local.Process
}

func newPostgresPair(t *testing.T, certificate system.Certificate) (pair postgresPair) {
	first, second := filepath.Join(t.TempDir(), "primary"), filepath.Join(t.TempDir(), "standby")
	firstPort, secondPort := freePort(t), freePort(t)
	server, err := local.Postgres(first, firstPort)
	check(t, err)
	pair.primaryURL = server.URL
	check(t, os.CopyFS(second, os.DirFS(first)))
	prepare := func(dir string, port *local.Port, settings string) local.Program {
		settings += "\nssl = on\nssl_cert_file = 'tls.crt'\nssl_key_file = 'tls.key'\n"
		check(t, errors.Join(certificate.Write(dir+"/data"), os.WriteFile(dir+"/data/postgresql.auto.conf", []byte(settings), 0o600)))
		server, err = local.Postgres(dir, port)
		check(t, err)
		return server.Program
	}
	// Only a copy of a server that has never run can follow it.
	check(t, os.WriteFile(second+"/data/standby.signal", nil, 0o600))
	pair.primary = launch(t, prepare(first, firstPort, "synchronous_standby_names = '*'"))
	launch(t, prepare(second, secondPort, "primary_conninfo = '"+pair.primaryURL+"'"))
	pair.standbyURL = server.URL
	pair.bothURL = strings.NewReplacer("/postgres?", ","+firstPort.Address()+"/postgres?", "sslmode=disable", "sslmode=verify-full&connect_timeout=10").Replace(server.URL)
	return pair
}

// failOver freezes the primary, as a machine that has gone would look: it answers nothing and closes nothing.
func (pair postgresPair) failOver(t *testing.T) {
	for _, pid := range append(query[int](t, pair.primaryURL, "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()"), pair.primary.PID()) {
		if syscall.Kill(pid, syscall.SIGSTOP) == nil {
			t.Cleanup(func() { _ = syscall.Kill(pid, syscall.SIGCONT) })
		}
	}
	equal(t, "promoted", query[bool](t, pair.standbyURL, "SELECT pg_promote()"), []bool{true})
}

// tlsRedis returns the client of a new Redis that speaks only TLS.
func tlsRedis(t *testing.T, certificate system.Certificate) *redis.Client {
	dir, port := t.TempDir(), freePort(t)
	check(t, certificate.Write(dir))
	launch(t, listening(port, "redis-server", "--bind", "127.0.0.1", "--port", "0", "--tls-port", strconv.Itoa(port.Number), "--dir", dir, "--save", "",
		"--tls-cert-file", dir+"/tls.crt", "--tls-key-file", dir+"/tls.key", "--tls-ca-cert-file", dir+"/tls.crt", "--tls-auth-clients", "no", "--tls-replication", "yes"))
	client := redis.NewClient(&redis.Options{Addr: port.Address(), TLSConfig: &tls.Config{RootCAs: certificate.Pool()}})
	t.Cleanup(func() { client.Close() })
	return client
}

// endpoint is a managed server's one address: each new connection goes to the primary of the moment.
func endpoint(t *testing.T, primary *atomic.Pointer[redis.Client]) string {
	listener, err := net.Listen("tcp", anyPort)
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		to.Close()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", primary.Load().Options().Addr); err == nil {
				go pipe(far, near)
				go pipe(near, far)
			}
		}
	}()
	return listener.Addr().String()
}

func TestPostgresAndRedisTakeTLSAndSurviveAFailover(t *testing.T) {
	t.Parallel()
	certificate := system.NewCertificate("127.0.0.1")
	postgres, first, second := newPostgresPair(t, certificate), tlsRedis(t, certificate), tlsRedis(t, certificate)
	var primary atomic.Pointer[redis.Client]
	primary.Store(first)

	w := copyOf(t, basic)
	contains(t, w.runhostLog(postgres.bothURL), "certificate signed by unknown authority")
	check(t, certificate.Write(w.Dir))
	w.add("jr2.yaml", "caBundle: tls.crt\n")
	w.Env["JR2_DATABASE_URL"], w.Env["JR2_REDIS_URL"] = postgres.bothURL, "rediss://"+endpoint(t, &primary)
	w.up()
	equal(t, "runhost's connections have TLS", query[bool](t, postgres.primaryURL,
		"SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'jr2 runhost'"), []bool{true})
	deliveries := 0
	remembersDeliveries := func(server *redis.Client) {
		before := len(server.Keys(t.Context(), "*:hook:*").Val())
		w.await(func() error {
			deliveries++
			_, delivery := w.awaitingReview(fmt.Sprint("failover-", deliveries))
			if w.deliver(delivery); len(server.Keys(t.Context(), "*:hook:*").Val()) == before {
				return errors.New("no repeat key has reached this Redis")
			}
			return nil
		})
	}
	remembersDeliveries(first)
	host, port, _ := net.SplitHostPort(second.Options().Addr)
	primary.Store(second)
	check(t, first.Do(t.Context(), "REPLICAOF", host, port).Err())
	remembersDeliveries(second)

	run := w.start(w.operator, "approval", "")
	postgres.failOver(t)
	w.await(func() error {
		_, err := w.operator.With(api.HeaderIdempotencyKey, "once").Answer(t.Context(), run, "review", "approve")
		return err
	})
	w.done(run)
	equal(t, "history", w.causes(run), []string{api.CauseStart, api.CauseAnswer})
}

// runhostLog starts a runhost on a database, and returns its log once it serves, waits or gives up.
func (w *world) runhostLog(database string) string {
	t, dir := w.t, w.t.TempDir()
	files := config.Keyring("any").Files(api.Runhost)
	files[config.DatabaseURLFile], files[config.RedisURLFile] = []byte(database), []byte("redis://"+freePort(t).Address())
	check(t, errors.Join(files.Encode(config.SettingsFile, config.Runhost{RetainSeconds: 3600}), files.Write(dir)))
	ctx, kill := context.WithCancel(t.Context())
	var log system.Transcript
	cmd := w.Command(ctx, filepath.Join(w.Bin, "runhost"), "--config", dir, "--listen", anyPort, "--internal", anyPort)
	cmd.Stderr = &log
	check(t, cmd.Start())
	defer func() {
		kill()
		_ = cmd.Wait() // It has given up, or been killed.
	}()
	w.await(func() error {
		if text := log.String(); lacks(text, `"serving"`) != nil && lacks(text, "waiting for Postgres") != nil {
			return lacks(text, "cannot start")
		}
		return nil
	})
	return log.String()
}

func TestRunhostRefusesANewerSchema(t *testing.T) {
	t.Parallel()
	w, database := newWorld(t), local.TestPostgres(t).URL
	contains(t, w.runhostLog(database), `"serving"`)
	query[int](t, database, "INSERT INTO jr2_migrations (version_id, is_applied) VALUES (9999, true) RETURNING id")
	contains(t, w.runhostLog(database), "cannot start", "its schema is version 9999", "run the later release")
}

func TestRunhostRefusesPgBouncersTransactionMode(t *testing.T) {
	t.Parallel()
	w, database := newWorld(t), local.TestPostgres(t).URL
	server, err := pgx.ParseConfig(database)
	check(t, err)
	// The second is what someone would try after the first.
	for _, ignored := range []string{"", "synchronous_commit,lock_timeout,idle_in_transaction_session_timeout,plan_cache_mode," +
		"enable_seqscan,enable_hashjoin,enable_mergejoin,enable_bitmapscan,jit"} {
		port := freePort(t)
		settings := fmt.Sprintf("[databases]\npostgres = host=127.0.0.1 port=%d user=jr2 password=%s\n[pgbouncer]\npool_mode = transaction\n"+
			"listen_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\nauth_type = any\nignore_startup_parameters = %s\n", server.Port, server.Password, port.Number, ignored)
		if os.Geteuid() == 0 {
			settings += "user = nobody\n"
		}
		check(t, w.Write("pgbouncer.ini", settings))
		launch(t, listening(port, "pgbouncer", w.Path("pgbouncer.ini")))
		pooled := "postgres://jr2@" + port.Address() + "/postgres?sslmode=disable"
		equal(t, "a query through PgBouncer", query[int](t, pooled, "SELECT 1"), []int{1})
		contains(t, w.runhostLog(pooled), "cannot start", "leads to a pooler such as PgBouncer")
	}
	equal(t, "tables", query[int](t, database, "SELECT count(*) FROM pg_stat_user_tables"), []int{0})
}
