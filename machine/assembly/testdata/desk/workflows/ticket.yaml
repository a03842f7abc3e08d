context: { searches: 0, draft: "" }

events:
  search:
    description: Search the manual.
    input:
      type: object
      required: [query]
      properties: { query: { type: string }, limit: { type: integer, default: 3 } }
  propose:
    input: { type: object, required: [text], properties: { text: { type: string } } }
  note.add: {}
  finish: {}
  accept: {}
  object:
    input: { type: object, required: [why], properties: { why: { type: string } } }
  approve: {}

actors:
  writer:
    agent:
      description: Writes the reply.
      model: local/small
      instructions: Answer the ticket.
      workspace: none
      thinkingLevel: low
      budget: { tokens: 50000 }
      mcp: [{ server: everything, tools: [get-sum, echo] }]
  critic:
    agent: { model: local/small, workspace: none, steerable: false, mcp: [{ server: everything, tools: "*" }] }
  find:
    mcp: { server: everything, call: search, timeout: 5s, idempotent: true }
  tone:
    mcp: { server: everything, prompt: tone, maxBody: 100 }
  policy:
    mcp: { server: everything, read: "doc://policy" }

on:
  agent.fault: .faulted

initial: writing
states:
  writing:
    invoke:
      src: writer
      input: { prompt: "Searches so far: {{ context.searches }}", continue: true }
    initial: thinking
    states:
      thinking:
        on:
          search:
            guard: context.searches < 1
            target: searching
            actions: { assign: { searches: "{{ context.searches + 1 }}" } }
          propose: { target: criticism, actions: { assign: { draft: "{{ event.text }}" } } }
          note.add: {}
          finish: "#closing"
      searching:
        invoke: { src: find, fromPick: search, input: { index: manual }, onDone: thinking }
      criticism:
        invoke:
          src: critic
          input: { prompt: "{{ context.draft }}", model: local/large, thinkingLevel: high }
        on:
          accept: approval
          object:
            target: thinking
            actions: { steer: { agent: writer, from: critic, text: "{{ event.why }}" } }
      approval:
        invoke: { src: gate }
        on:
          approve:
            target: thinking
            actions: { answer: { by: "{{ event.sender.name }}", replies: "{{ chain.map(link, link.event.type) }}" } }
  closing:
    id: closing
    invoke:
      - { src: tone, input: { formal: true }, onDone: closed }
      - { src: policy, onDone: {} }
  closed: { type: final, output: "{{ event.output.?text.orValue(event.output.outcome) }}" }
  faulted:
    invoke: { src: fail, input: { reason: "{{ event.agent }}: {{ event.reason }}" } }
