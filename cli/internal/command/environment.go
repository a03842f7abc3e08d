package command

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/devstate"
	"jr2.local/cli/internal/instance"
	"jr2.local/kit/api"
	"jr2.local/machine/source"
)

const (
	envFlag = "env"
	// confirmWait bounds the question of which environment an Instance runs.
	confirmWait = time.Minute
)

// addEnvFlag gives every verb --env.
func addEnvFlag(root *cobra.Command) {
	root.PersistentFlags().String(envFlag, "", "the environment: lays jr2.`name`.yaml over jr2.yaml (default: JR2_ENV)")
	// The flag exists, and is met once.
	_ = root.RegisterFlagCompletionFunc(envFlag, func(*cobra.Command, []string, string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
		if folder, err := instance.Find("."); err == nil {
			names = instance.Environments(folder, new(source.Problems))
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	})
}

// environment returns the name that --env or else JR2_ENV gives, if any.
func environment(cmd *cobra.Command) (string, error) {
	flag := cmd.Flag(envFlag)
	switch {
	case !flag.Changed:
		return os.Getenv(instance.EnvironmentVariable), nil
	case flag.Value.String() == "":
		return "", usagef("--env is empty")
	}
	return flag.Value.String(), nil
}

// findFolder returns the Instance folder that the working folder is in, as the chosen environment.
func findFolder(cmd *cobra.Command) (instance.Folder, error) {
	name, err := environment(cmd)
	if err != nil {
		return instance.Folder{}, err
	}
	root, err := instance.Find(".")
	if err != nil {
		return instance.Folder{Environment: name}, err
	}
	folder, err := instance.Choose(root, name)
	if err != nil && !cmd.Flag(envFlag).Changed {
		err = fmt.Errorf("%s: %w", instance.EnvironmentVariable, err)
	}
	return folder, err
}

// stateOf names the folder in which `jr2 dev` keeps an environment's state.
func stateOf(folder instance.Folder) string { return devstate.Dir(folder.Root, folder.Environment) }

// noTarget words [errNoTarget] for a folder, whose other environments may be running.
func noTarget(folder instance.Folder) error {
	if folder.Root == "" {
		return errNoTarget
	}
	var hints []string
	if folder.Environment != "" {
		hints = append(hints, fmt.Sprintf("For this environment, that is `jr2 dev --env %s`.", folder.Environment))
	}
	if hasCluster(folder) {
		hints = append(hints, fmt.Sprintf("To reach it on Kubernetes, add -n %s.", configOf(folder).Name))
	}
	for _, name := range instance.Environments(folder.Root, new(source.Problems)) {
		if _, err := devstate.Read(devstate.Dir(folder.Root, name)); err == nil {
			hints = append(hints, fmt.Sprintf("The environment %s is running: --env %[1]s reaches it.", name))
		}
	}
	return fmt.Errorf("%w\n%s", errNoTarget, strings.Join(hints, "\n"))
}

// confirmEnvironment refuses an address that leads to another environment than the one that was named.
func (r *remote) confirmEnvironment() error {
	wanted := r.here.folder.Environment
	if wanted == "" || r.atDev() || r.cluster != nil || r.client.Token == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(r.cmd.Context(), confirmWait)
	defer cancel()
	reply, err := r.client.Assemblies(ctx)
	switch current := reply.Value.Current; {
	case isForbidden(err):
		return nil // A Caller with no scope can do nothing there.
	case err != nil || current == nil || current.Environment == wanted:
		return err
	case current.Environment == "":
		return fmt.Errorf("%s runs with no environment, and not as %s: check --url and JR2_URL", r.client.URL(), wanted)
	default:
		return fmt.Errorf("%s runs the environment %s, and not %s: check --url and JR2_URL", r.client.URL(), current.Environment, wanted)
	}
}

func isForbidden(err error) bool {
	refused, ok := errors.AsType[*api.Error](err)
	return ok && refused.Status == http.StatusForbidden
}

// checkEnvironments adds the problems that only arise under some environment of the folder at root.
func checkEnvironments(root string, problems *source.Problems) (names []string) {
	base := map[source.Problem]bool{}
	for _, problem := range *problems {
		base[problem] = true
	}
	names = instance.Environments(root, problems)
	for _, name := range names {
		_, found := checkFolder(instance.Folder{Root: root, Environment: name})
		for _, problem := range found {
			if base[problem] {
				continue
			}
			if file := instance.OverlayFile(name); problem.File != file && !strings.Contains(problem.Message, file) {
				problem.Message += " (with --env " + name + ")"
			}
			*problems = append(*problems, problem)
		}
	}
	return names
}
