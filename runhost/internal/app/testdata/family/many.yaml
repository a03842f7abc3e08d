context: { n: 0 }
actors: { begin: { dispatch: { workflow: job } } }
initial: beginning
states:
  beginning:
    entry: { assign: { n: "{{ context.n + 1 }}" } }
    invoke:
      src: begin
      input: { name: one of many }
      onDone: [{ guard: context.n < 70, target: beginning, reenter: true }, over]
  over: { type: final }
