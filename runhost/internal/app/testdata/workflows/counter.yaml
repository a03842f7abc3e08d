context: { n: 0 }
events: { add: {}, spin: {} }
initial: open
states:
  open:
    invoke: { src: gate }
    on:
      add: { actions: { assign: { n: "{{ context.n + 1 }}" } } }
      spin: spinning
  spinning:
    always: { guard: context.n >= 0, target: spinning, reenter: true }
