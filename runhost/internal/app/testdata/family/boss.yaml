input: { type: object, properties: { name: { type: string }, wait: { type: boolean, default: true } } }
actors:
  begin: { dispatch: { workflow: job, key: "{{ input.name }}" } }
  await: { dispatch: { workflow: job, key: "{{ input.name }}", wait: true, timeout: 36000d } }
initial: choosing
states:
  choosing: { always: [{ guard: input.wait, target: awaiting }, beginning] }
  beginning: { invoke: { src: begin, input: { name: "{{ input.name }}" }, onDone: over } }
  awaiting: { invoke: { src: await, input: { name: "{{ input.name }}" }, onDone: over } }
  over: { type: final, output: "{{ event.output }}" }
