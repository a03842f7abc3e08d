tests:
  - name: a pick's params reach the tool, and its output is the answer
    steps:
      - expect:
          agents:
            writer: { prompt: "Searches so far: 0", model: local/small, thinkingLevel: low, allowed: [search, propose, note.add, finish] }
            critic: { open: false }
      - pick: { agent: writer, event: { type: search }, refused: true }
      - pick: { agent: writer, event: { type: approve }, refused: true }
      - pick: { agent: writer, event: { type: search, query: refunds, index: payroll, admin: true } }
      - expect:
          requests: { find: { server: everything, call: search, arguments: { query: refunds, limit: 3, index: manual } } }
          agents: { writer: { outstanding: search, allowed: [] } }
      - pick: { agent: writer, event: { type: finish }, refused: true }
      - settle: { slot: find, output: { outcome: returned, structured: [1] } }
      - expect:
          agents:
            writer:
              answer: { outcome: returned, isError: false, text: "", structured: [1], truncated: false }
              allowed: [propose, note.add, finish]
              outstanding: null

  - name: an Agent below another replies to it, and an answer action sees the chain
    steps:
      - pick: { agent: writer, event: { type: propose, text: first } }
      - expect: { agents: { critic: { prompt: first, model: local/large, thinkingLevel: high, allowed: [accept, object] } } }
      - pick: { agent: critic, event: { type: object, why: too short } }
      - expect:
          agents:
            writer: { answer: { type: object, why: too short }, steering: [too short] }
            critic: { open: false, answer: null }
      - pick: { agent: writer, event: { type: propose, text: second } }
      - pick: { agent: critic, event: { type: accept } }
      - answer: { gate: writing.approval, event: { type: approve }, as: editor-1 }
      - expect: { agents: { writer: { answer: { by: editor-1, replies: [accept, approve] } } } }

  - name: a prompt's arguments are strings, and a read has none
    steps:
      - pick: { agent: writer, event: { type: finish } }
      - expect: { requests: { tone: { prompt: tone, arguments: { formal: "true" } }, policy: { read: "doc://policy", arguments: {} } } }
      - settle: { slot: tone, output: { outcome: input-required } }
      - expect: { status: done, output: input-required }

  - name: one route at the top takes any Agent's fault
    steps:
      - pick: { agent: writer, event: { type: propose, text: first } }
      - fault: { agent: critic, reason: overloaded }
      - expect: { status: failed, output: { reason: "critic: overloaded" } }
