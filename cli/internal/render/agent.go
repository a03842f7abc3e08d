package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"jr2.local/kit/api"
)

// Agents writes a table of a run's Agents.
func (p *Printer) Agents(agents []api.Agent) {
	var rows [][]span
	for _, agent := range agents {
		turn, steerable := faint("none"), faint("no")
		if agent.Open {
			turn = cyan("open")
		}
		if agent.Steerable {
			steerable = plain("yes")
		}
		rows = append(rows, []span{bold(agent.Agent), turn, steerable})
	}
	p.table("AGENT,TURN,STEERABLE", rows)
}

// Steered writes when an Agent will hear a Steering message.
func (p *Printer) Steered(steered api.Steered) {
	when := " will hear it in its next Turn"
	if steered.Open {
		when = " will hear it at its next step"
	}
	p.line(bold(steered.Agent), plain(when))
}

// Entry writes an entry of a conversation. Each of its lines has the label, so that no text can
// pass for an entry of another kind.
func (p *Printer) Entry(conversation string, entry api.Line) {
	for text := range strings.SplitSeq(strings.ReplaceAll(entry.Text, "\r\n", "\n"), "\n") {
		p.line(plain(fmt.Sprintf("[%s] [%s] [%s] %s", entry.Agent, conversation, entry.Kind, text)))
	}
}

// Tools writes a server's tools, each with its description and the schema of its input.
func (p *Printer) Tools(tools []api.Tool) {
	if len(tools) == 0 {
		p.Note("The server lists no tool.")
	}
	for i, tool := range tools {
		if i > 0 {
			p.Gap()
		}
		p.field("Tool", bold(tool.Name))
		if tool.Description != "" {
			p.paragraph("Does", tool.Description, plain)
		}
		var schema bytes.Buffer
		_ = json.Indent(&schema, tool.Input, "", "  ") // It has been decoded before.
		p.paragraph("Input", schema.String(), plain)
	}
}

// agentWork writes what a run's Agents have spent, wait for and have yet to hear.
func (p *Printer) agentWork(run *api.Detail) {
	if run.Spend != nil {
		p.field("Tokens", plain(tokens(run.Spend.Tokens)))
		for _, turn := range run.Spend.Turns {
			p.detail(fmt.Sprintf("%s on %s: %s", turn.Agent, turn.Model, tokens(turn.Tokens)))
		}
	}
	for _, held := range run.Held {
		p.field("Waiting", plain(held.Agent+" picked "), bold(held.Pick), plain(" "+ago(held.Since)+", and has no answer yet"))
	}
	for _, message := range run.Steering {
		p.field("Steering", plain(fmt.Sprintf("to %s (%s): %s", message.Agent, message.State, clip(message.Text, lineWidth))))
	}
}

func tokens(t api.Tokens) string {
	return fmt.Sprintf("%d in (%d cached), %d out", t.Input, t.Cached, t.Output)
}
