package command

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/converge"
	"jr2.local/cli/internal/converge/dev"
	"jr2.local/cli/internal/editor"
)

const maxReplicas = 8

func newDev() *cobra.Command {
	var port, replicas int
	var skipPreflight, restored bool
	cmd := &cobra.Command{Use: "dev", Short: "Run the whole system on this machine, and apply each edit", Args: takes()}
	cmd.Flags().IntVar(&port, "port", dev.DefaultPort, "the port on 127.0.0.1, or 0 for any free one")
	cmd.Flags().IntVar(&replicas, "replicas", 1, "how many processes each service has")
	cmd.Flags().BoolVar(&skipPreflight, "skip-provider-preflight", false, "do not check models and MCP tools against their live servers")
	cmd.Flags().BoolVar(&restored, "restored", false, "the database is from a backup: begin a new epoch before anything is sent")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		switch {
		case port < 0 || port > 65535:
			return usagef("--port must be from 0 to 65535")
		case replicas < 1 || replicas > maxReplicas:
			return usagef("--replicas must be from 1 to %d", maxReplicas)
		}
		options := dev.Options{Replicas: replicas, SkipPreflight: skipPreflight, Progress: cmd.ErrOrStderr()}
		if restored {
			options.Epoch = epochName()
		}
		if cmd.Flags().Changed("port") {
			options.Port = &port
		}
		if options.Folder, err = findFolder(cmd); err != nil {
			return err
		}
		editor.Refresh(options.Root)
		first, second := twoSignals()
		if err = dev.Run(first, second, options); errors.Is(err, converge.ErrProblems) {
			return errReported
		}
		return err
	}
	return cmd
}

// twoSignals returns contexts that end on the first and on the second request to stop.
func twoSignals() (first, second context.Context) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// Ctrl-C also ends the reader of `jr2 dev 2>&1 | tee`, and that must not cut the stop short.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	first, endFirst := context.WithCancel(context.Background())
	second, endSecond := context.WithCancel(context.Background())
	go func() {
		<-signals
		endFirst()
		<-signals
		endSecond()
	}()
	return first, second
}
