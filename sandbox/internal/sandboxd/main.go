package sandboxd

import (
	"errors"
	"flag"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/confine"
	"jr2.local/kit/program"
)

// Main runs sandboxd with these arguments, until it is killed.
func Main(args []string) error {
	if err := confine.Hide(); err != nil {
		return err
	}
	if len(args) == 2 && args[0] == "install" {
		return program.Install(api.Sandboxd, args[1])
	}
	var o Options
	flags := flag.NewFlagSet(string(api.Sandboxd), flag.ExitOnError)
	address := flags.String("listen", "", "the `address` to serve on, or fd:N for a listener that it inherits")
	flags.StringVar(&o.Work, "work", api.WorkDir, "the work `folder`")
	flags.StringVar(&o.Repos, "repos", config.ReposDir, "the `folder` that has each Repo Slot's cache")
	flags.StringVar(&o.Tmp, "tmp", "/tmp", "the temp `folder`")
	flags.StringVar(&o.Custodian, "custodian", config.CustodianAddress, "the `address` from which clones fetch")
	flags.BoolVar(&o.PipesOnly, "pipes-only", false, "serve only shells and ports")
	if _ = flags.Parse(args); *address == "" || flags.NArg() > 0 {
		return errors.New("usage: sandboxd --listen ADDRESS [options], or sandboxd install FOLDER")
	}

	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	catchSignals()
	sandbox, err := config.TakeSandbox()
	if err != nil {
		return err
	}
	listener, err := program.Listen(*address)
	if err != nil {
		return err
	}
	o.Env = os.Environ()
	handler, err := New(sandbox, o)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, MaxHeaderBytes: 16 << 10,
		// Longer than any client's, so that the client closes first and no request meets a closing connection.
		IdleTimeout: 10 * time.Minute,
		ErrorLog:    slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	return server.Serve(listener)
}

// catchSignals leaves sandboxd deaf to Workspace code, which has its uid. The kernel keeps SIGKILL
// and SIGSTOP from a pid 1. They are caught and not ignored, since children inherit what is ignored.
func catchSignals() {
	signal.Notify(make(chan os.Signal, 1))
	if os.Getpid() != 1 {
		return
	}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	go func() {
		for range ended {
			confine.ReapOrphans()
			time.Sleep(100 * time.Millisecond)
		}
	}()
}
