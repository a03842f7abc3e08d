description: Mends a service by a plan, which an Agent writes unless the start brings one.

input:
  type: object
  required: [service]
  properties:
    service: { type: string }
    goal: { type: string, default: Make it healthy. }
    chart: { type: string }

context: { restarts: 0 }

events:
  run_plan:
    description: Runs a plan. The answer is its output, or why it was refused.
    audience: agent
    input: { type: object, required: [chart], properties: { chart: { type: object } } }
  finish: { description: Ends the work., audience: agent }

actors:
  planner:
    agent:
      model: local/qwen3
      workspace: none
      instructions: You write small plans. If one is refused, mend it and run it again.
  probe:
    http:
      method: GET
      url: http://127.0.0.1:9009/health
      input: &service { type: object, required: [service], properties: { service: { type: string } } }
      request: { path: ["{{ input.service }}"] }
  restart:
    http:
      method: POST
      url: http://127.0.0.1:9009/restarts
      input: *service
      request: { path: ["{{ input.service }}"] }
  # Not lent, so no plan can reach it.
  destroy:
    http: { method: DELETE, url: "http://127.0.0.1:9009/everything" }
  body:
    openBody:
      lends: { effects: [probe, restart], guards: [succeeded], actions: [countRestart], gate: true, fail: true }
      ceilings: { turns: 1, wallClock: 15m, transitions: 20, fanOut: 1, size: 8192 }

guards:
  succeeded: event.output.outcome == 'response' && event.output.status < 300

actions:
  countRestart: { assign: { restarts: "{{ context.restarts + 1 }}" } }

initial: choosing
states:
  choosing:
    always: [{ guard: has(input.chart), target: following }, planning]

  following:
    invoke:
      src: body
      input: { chart: "{{ input.chart }}", service: "{{ input.service }}" }
      onDone: [{ guard: event.output.outcome == 'done', target: done }, failed]

  planning:
    invoke:
      src: planner
      input:
        prompt: |
          The service is {{ input.service }}. {{ input.goal }}
          A plan reads its name as input.service, and has this JSON Schema: {{ chartSchema.body }}
    on: { agent.fault: failed }
    initial: thinking
    states:
      thinking:
        on: { run_plan: trying, finish: "#done" }
      # The body's output is the answer to the pick, so the Agent reads its own refusal.
      trying:
        invoke:
          src: body
          id: plan
          input: { chart: "{{ event.chart }}", service: "{{ input.service }}" }
          onDone: thinking
          onError: { target: thinking, actions: { answer: "The plan failed: {{ event.error.reason }}" } }

  done: { id: done, type: final, output: { restarts: "{{ context.restarts }}" } }
  failed:
    invoke: { src: fail, input: { reason: no plan went through } }
