// Package command is jr2's command line: one thin file for each verb.
//
// A verb is a function that returns a [cobra.Command] with a RunE. Its context ends on SIGINT or
// SIGTERM. An error that it returns is printed and is exit code 1, unless it comes from usagef
// (exit code 2) or is errReported (nothing more is printed).
package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/render"
	"jr2.local/kit/api"
)

// authorVerbs work on an Instance folder.
func authorVerbs() []*cobra.Command {
	return []*cobra.Command{newInit(), newCheck(), newTest(), newGraph(), newDev(), newCaller(), newMCP(), newSchema()}
}

// clusterVerbs put an Instance on Kubernetes.
func clusterVerbs() []*cobra.Command {
	return []*cobra.Command{newKit(), newUp(), newPublish(), newDown()}
}

// clientVerbs talk to a running Instance.
func clientVerbs() []*cobra.Command {
	return []*cobra.Command{
		newRun(), newRuns(), newStatus(), newWatch(), newGates(), newSend(), newCancel(), newSteer(), newLogs(),
		newWorkspace(), newRetry(), newMigrate(), newPurge(), newGC(),
		newWorkflows(), newHooks(), newAudit(), newEpoch(), newConsole(), newLogin(), newLogout(), newWhoami(),
	}
}

// Main runs the process's command line and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	cmd, err := newRoot().ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if code, passed := errors.AsType[exitCode](err); passed {
		return int(code)
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "jr2:", render.Lines(strings.TrimSpace(err.Error())))
	}
	if _, ran := errors.AsType[runtimeError](err); ran {
		return 1
	}
	fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
	return 2
}

// errReported ends a verb that has already said what is wrong.
var errReported = errors.New("already reported")

// exitCode ends a verb with the exit code of a program that it ran.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

// usageError is a mistake in the command line that only the verb could notice.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// runtimeError marks what a verb returned. Any other error is cobra's, and so about usage.
type runtimeError struct{ error }

func (e runtimeError) Unwrap() error { return e.error }

func newRoot() *cobra.Command {
	cobra.EnableCommandSorting = false // Help lists verbs in the order in which people meet them.
	root := &cobra.Command{
		Use:           "jr2",
		Short:         "Durable workflows for Agents, people and outside services",
		Version:       api.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addGroup(root, "Work on an Instance folder:", authorVerbs())
	addGroup(root, "Run it on Kubernetes:", clusterVerbs())
	addGroup(root, "Talk to a running Instance:", clientVerbs())
	root.AddCommand(newVersion(), newCompletion())
	addEnvFlag(root)
	classifyErrors(root)
	return root
}

func addGroup(root *cobra.Command, title string, verbs []*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, verb := range verbs {
		verb.GroupID = title
		root.AddCommand(verb)
	}
}

// classifyErrors makes every command under cmd tell mistakes of usage from failures.
func classifyErrors(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		classifyErrors(sub)
	}
	run := cmd.RunE
	if run == nil {
		// Left alone, cobra answers `jr2 caller typo` with help and exit code 0.
		cmd.Args, cmd.SuggestionsMinimumDistance = noSuchVerb, 2
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		return
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := run(cmd, args)
		if _, usage := errors.AsType[usageError](err); err == nil || usage {
			return err
		}
		return runtimeError{err}
	}
}

func noSuchVerb(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown verb %q; did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return fmt.Errorf("unknown verb %q", args[0])
}
