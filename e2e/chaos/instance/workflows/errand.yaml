description: An Agent calls a tool of a remote MCP server, and hands in what it read.

input: { type: object, required: [story], properties: { story: { type: string } } }

events:
  finish: { input: { type: object, required: [read], properties: { read: { type: string } } } }

actors:
  clerk:
    agent: { model: local/default, workspace: none, instructions: Take a note., mcp: [{ server: desk, tools: [note] }] }

initial: noting
states:
  noting:
    invoke: { src: clerk, input: { prompt: "{{ input.story }}" } }
    on:
      finish: over
      # A fault may keep the server from listing its tools. Nothing has been called by then.
      agent.fault: [{ guard: "event.reason.contains('desk did not answer')", target: waiting }, broken]
  waiting:
    after: { 1s: noting }
  over: { type: final, output: { read: "{{ event.read }}" } }
  broken:
    invoke: { src: fail, input: { reason: broken } }
