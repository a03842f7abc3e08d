package main

import (
	"context"
	"log/slog"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

const taskQueue = "peers"

// openTemporal runs a Worker beside its callers, which lets Temporal hand it tasks eagerly.
func openTemporal(address string) (workloads, error) {
	c, err := client.Dial(client.Options{HostPort: address, Logger: log.NewStructuredLogger(slog.Default())})
	if err != nil {
		return nil, err
	}
	// Its default of 2 pollers of each kind would have 32 callers queue for them.
	w := worker.New(c, taskQueue, worker.Options{MaxConcurrentWorkflowTaskPollers: 16, MaxConcurrentActivityTaskPollers: 16})
	w.RegisterWorkflow(temporalApproval)
	w.RegisterWorkflow(temporalSteps)
	w.RegisterActivity(call)
	options := client.StartWorkflowOptions{TaskQueue: taskQueue, EnableEagerStart: true}
	return workloads{
		"approval": func(ctx context.Context) (string, error) {
			run, err := c.ExecuteWorkflow(ctx, options, temporalApproval, expense{120})
			if err != nil {
				return "", err
			}
			if err := c.SignalWorkflow(ctx, run.GetID(), run.GetRunID(), "review", "approve"); err != nil {
				return "", err
			}
			var result string
			err = run.Get(ctx, &result)
			return run.GetID(), approved(result, err)
		},
		"steps10": func(ctx context.Context) (string, error) {
			run, err := c.ExecuteWorkflow(ctx, options, temporalSteps)
			if err != nil {
				return "", err
			}
			return run.GetID(), run.Get(ctx, nil)
		},
	}, w.Start()
}

func temporalApproval(ctx workflow.Context, _ expense) (answer string, _ error) {
	workflow.GetSignalChannel(ctx, "review").Receive(ctx, &answer)
	return answer, nil
}

// temporalSteps uses no Local Activity: those are recorded together at the end, so a crash would repeat all ten.
func temporalSteps(ctx workflow.Context) (err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{StartToCloseTimeout: time.Minute})
	for step := 1; step <= stepsPerRun && err == nil; step++ {
		err = workflow.ExecuteActivity(ctx, call, workflow.GetInfo(ctx).WorkflowExecution.ID, step).Get(ctx, nil)
	}
	return err
}
