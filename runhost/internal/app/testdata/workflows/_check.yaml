events: { pass: {}, note: {} }
context: { notes: 0 }
initial: asking
states:
  asking:
    invoke: { src: gate }
    on:
      pass: passed
      note: { actions: { assign: { notes: "{{ context.notes + 1 }}" } } }
  passed: { type: final }
