description: Call the target at /<path>/call, and end with the outcome.

input: &input { type: object, required: [path], properties: { path: { type: string } } }

context:
  outcome: ""

actors:
  call:
    http:
      method: POST
      url: http://127.0.0.1:9009
      auth: { bearer: API_TOKEN }
      timeout: 5m
      input: *input
      request: { path: ["{{ input.path }}", call] }

initial: calling
states:
  calling:
    invoke:
      src: call
      input: { path: "{{ input.path }}" }
      onDone: { target: called, actions: { assign: { outcome: "{{ event.output.outcome }}" } } }
  called: { type: final }

output: "{{ context.outcome }}"
