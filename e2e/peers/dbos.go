package main

import (
	"context"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
)

// openDBOS runs DBOS as the library that it is: its callers are in its process.
func openDBOS(url string) (workloads, error) {
	// Its default of 20 connections would have 32 callers queue for them.
	app, err := dbos.NewContext(context.Background(), dbos.Config{AppName: "peers", DatabaseURL: url + "&pool_max_conns=66"})
	if err != nil {
		return nil, err
	}
	dbos.RegisterWorkflow(app, dbosApproval)
	dbos.RegisterWorkflow(app, dbosSteps)
	return workloads{
		"approval": func(context.Context) (string, error) {
			run, err := dbos.RunWorkflow(app, dbosApproval, expense{120})
			if err != nil {
				return "", err
			}
			if err := dbos.Send(app, run.GetWorkflowID(), "approve", "review"); err != nil {
				return "", err
			}
			return run.GetWorkflowID(), approved(run.GetResult())
		},
		"steps10": func(context.Context) (string, error) {
			run, err := dbos.RunWorkflow(app, dbosSteps, struct{}{})
			if err != nil {
				return "", err
			}
			return run.GetResult()
		},
	}, dbos.Launch(app)
}

func dbosApproval(ctx dbos.Context, _ expense) (string, error) {
	return dbos.Recv[string](ctx, "review", patience)
}

func dbosSteps(ctx dbos.Context, _ struct{}) (string, error) {
	run, err := dbos.GetWorkflowID(ctx)
	for step := 1; step <= stepsPerRun && err == nil; step++ {
		_, err = dbos.RunAsStep(ctx, func(ctx context.Context) (int, error) { return call(ctx, run, step) })
	}
	return run, err
}
