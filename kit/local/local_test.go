package local

import (
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

func psql(t *testing.T, database, statement string) (string, error) {
	t.Helper()
	bin, err := findPostgres("", "")
	if err != nil {
		t.Fatal(err)
	}
	output, err := exec.Command(filepath.Join(bin, "psql"), "-XwAtc", statement, database).CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func freePort(t *testing.T) *Port {
	t.Helper()
	port, err := ReserveFreePort()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(port.Release)
	return port
}

func TestPostgresKeepsItsDataAndNeedsItsPassword(t *testing.T) {
	t.Parallel()
	server := TestPostgres(t)
	if output, err := psql(t, server.URL, "create table kept as select 7 as n"); err != nil {
		t.Fatal(output)
	}
	server.Stop()
	if _, err := psql(t, server.URL, "select 1"); err == nil {
		t.Error("a stopped server answered")
	}
	server.Start()
	if got, _ := psql(t, server.URL, "select n, current_setting('fsync') from kept"); got != "7|on" {
		t.Errorf("after a restart got %q, want 7|on", got)
	}
	wrong, _ := url.Parse(server.URL)
	wrong.User = url.UserPassword("jr2", "wrong")
	if got, _ := psql(t, wrong.String(), "select 1"); !strings.Contains(got, "password authentication failed") {
		t.Errorf("a wrong password got %q", got)
	}
}

func TestPostgresRunsUnderAPrivateFolderWithAnAwkwardName(t *testing.T) {
	t.Parallel()
	private := filepath.Join(t.TempDir(), "d'été $HOME "+strings.Repeat("long ", 30))
	dir := filepath.Join(private, "postgres")
	server, err := Postgres(dir, freePort(t))
	if err != nil {
		t.Fatal(err)
	}
	process, err := server.Start(io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	if err := process.WaitReady(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got, _ := psql(t, server.URL, "select 'été'"); got != "été" {
		t.Errorf("got %q", got)
	}
	process.Stop(t.Context())
	if info, err := os.Stat(private); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the folder above is now %v (%v), want it left private", info.Mode(), err)
	}

	if err := os.WriteFile(filepath.Join(dir, "data", "PG_VERSION"), []byte("8\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Postgres(dir, freePort(t)); err == nil || !strings.Contains(err.Error(), "install Postgres 8,") {
		t.Errorf("data of another version: error = %v", err)
	}
}

func TestRedisKeepsItsDataAndNeedsItsPassword(t *testing.T) {
	t.Parallel()
	server := TestRedis(t)
	options, err := redis.ParseURL(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	client := redis.NewClient(options)
	defer client.Close()
	if err := client.Set(t.Context(), "key", "kept", 0).Err(); err != nil {
		t.Fatal(err)
	}
	server.Stop()
	server.Start()
	if got, err := client.Get(t.Context(), "key").Result(); got != "kept" {
		t.Errorf("after a restart got %q (%v)", got, err)
	}
	stranger := redis.NewClient(&redis.Options{Addr: options.Addr})
	defer stranger.Close()
	if err := stranger.Get(t.Context(), "key").Err(); err == nil || !strings.Contains(err.Error(), "NOAUTH") {
		t.Errorf("with no password: error = %v", err)
	}
}

func TestAPortIsReservedOnce(t *testing.T) {
	port := freePort(t)
	if _, err := ReservePort(port.Number); err == nil {
		t.Error("a reserved port was reserved again")
	}
	listener, err := net.Listen("tcp", port.Address())
	if err != nil {
		t.Fatalf("its holder cannot listen: %v", err)
	}
	defer listener.Close()
	port.Release()
	if _, err := ReservePort(port.Number); err == nil {
		t.Error("a port in use was reserved")
	}
}
