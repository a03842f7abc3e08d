// The Sandbox Effector runs the Effects of one Sandbox that need both the Agent's files and a
// secret: a push, a credentialed command, and an http call whose body is a file.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"jr2.local/effector/internal/app"
	"jr2.local/effector/internal/place"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/confine"
	"jr2.local/kit/program"
	"jr2.local/kit/service"
)

func main() {
	confine.Init()
	if len(os.Args) == 3 && os.Args[1] == "install" {
		if err := program.Install(api.SandboxEffector, os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, "cannot install:", err)
			os.Exit(1)
		}
		return
	}
	var folders place.Folders
	flag.StringVar(&folders.Work, "work", api.WorkDir, "the Agent's `folder`, which it only reads")
	flag.StringVar(&folders.Repos, "repos", config.ReposDir, "the `folder` of each Repo Slot's cache, if there is one")
	flag.StringVar(&folders.Scratch, "scratch", config.ScratchDir, "its own `folder`")
	service.Main(api.SandboxEffector, func(ctx context.Context, s *service.Service) error {
		if err := confine.Hide(); err != nil {
			return fmt.Errorf("hide its memory from other processes: %w", err)
		}
		sandbox, err := config.TakeSandbox()
		if err != nil {
			return err
		}
		return app.SetupSandbox(ctx, s, folders, sandbox)
	})
}
