context: { draft: "" }
events:
  propose:
    input: { type: object, required: [text], properties: { text: { type: string } } }
  again: {}
  approve: {}
actors:
  helper:
    agent:
      model: local/small
      workspace: none
      instructions: Help.
      mcp: [{ server: tracker, tools: [search] }]
initial: helping
on:
  agent.fault: .faulted
states:
  helping:
    invoke: { src: helper, input: { prompt: Propose something., continue: true } }
    initial: thinking
    states:
      thinking:
        on:
          propose: { target: approval, actions: { assign: { draft: "{{ event.text }}" } } }
          again: "#assist.pause"
      approval:
        invoke: { id: approval, src: gate }
        on: { approve: thinking }
  pause:
    always: helping
  faulted:
    invoke: { src: fail, input: { reason: "{{ event.reason }}" } }
