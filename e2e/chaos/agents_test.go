package chaos

import (
	"fmt"

	"jr2.local/kit/api"
)

// addAgents gives the sound History an errand, and runs with a Sandbox: one that ends, two that lose it, and one that keeps it.
func addAgents(h *History) {
	add := func(story, status string, steps ...api.Step) {
		run := runOf(story, steps...)
		run.Workflow, run.Status = workflowCoding, status
		h.Runs = append(h.Runs, run)
	}
	h.Runs, h.Notes = append(h.Runs, runOf(workflowErrand, api.Step{})), []string{workflowErrand}
	reads(readNoted)(h)

	add(workflowCoding, api.StatusDone, phase(api.SandboxReady, "ws-coding"), effect("file", slotUpload, outcomeResponse))
	gives(slotCommand, `{"outcome":"exited"}`)(h)
	gives(slotCommit, `{"outcome":"exited","tail":"pin\n"}`)(h)
	gives(slotPush, `{"outcome":"pushed","source":"pin","published":"squash"}`)(h)
	gives(slotDeploy, `{"outcome":"exited","tail":"deployed\n","commit":"pin"}`)(h)
	h.Branches = map[string]Branch{workflowCoding: {Commits: []string{"squash"}, Signed: true, Lines: []string{"tool", "stdio", "command"}}}
	h.Arrivals = append(h.Arrivals, Arrival{Effect: "file", Body: "tool\nstdio\ncommand\nstray\n"})

	add("lost", api.StatusDone, phase(api.SandboxReady, "ws-lost"), phase(api.SandboxLost, "ws-lost"))
	add("early", api.StatusFailed, phase(api.SandboxLost, "ws-early"))
	add("kept", api.StatusCancelled, phase(api.SandboxReady, "ws-kept"))
	h.Ops = append(h.Ops,
		told("errand", opStart, "start", callerOperator, 201),
		told("lost", opRemove, "remove", callerInstance, 204),
		told("early", opRemove, "remove", callerInstance, 0, 404),
		told("kept", opCancel, "cancel", callerOperator, 200),
		told("kept", listKept, "kept", callerOperator, 200),
		told("kept", opRemove, "remove", callerInstance, 204),
		told("kept", listRemoved, "removed", callerOperator, 200))
	shows("kept/kept", api.SandboxReady)(h)
}

func phase(phase, sandbox string) api.Step {
	return api.Step{Cause: api.CauseSandbox, Event: fmt.Appendf(nil, `{"type":"workspace.%s","workspace":%q}`, phase, sandbox)}
}

func both(first, second doctor) doctor {
	return func(h *History) {
		first(h)
		second(h)
	}
}

func reads(result string) doctor {
	return func(h *History) {
		h.Runs[errand].Steps[1] = api.Step{Cause: api.CausePick, Event: fmt.Appendf(nil, `{"read":%q}`, result)}
	}
}

// gives sets the last output of a slot of coding.
func gives(slot, output string) doctor {
	return takes(coding, api.Step{Event: fmt.Appendf(nil, `{"type":"done.%s","output":%s}`, slot, output)})
}

func branch(change func(*Branch)) doctor {
	return func(h *History) {
		b := h.Branches[workflowCoding]
		change(&b)
		h.Branches[workflowCoding] = b
	}
}

func uploads(body string) doctor {
	return func(h *History) { h.Arrivals[len(h.Arrivals)-1].Body = body }
}

// shows has a list answered with a Sandbox in each of these phases.
func shows(id string, phases ...string) doctor {
	return edit(id, func(op *Op) {
		op.Listed = nil
		for _, phase := range phases {
			op.Listed = append(op.Listed, api.Workspace{Phase: phase})
		}
	})
}
