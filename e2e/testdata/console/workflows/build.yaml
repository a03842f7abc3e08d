workspace: {}
events: { ship: {} }

actors:
  tests:
    command: { argv: [sh, -c, 'printf "<b>2 passed</b>\n\033[31m1 failed\n"; exit 3'] }

initial: testing
states:
  testing:
    invoke: { src: tests, onDone: review }
  review:
    invoke: { id: review, src: gate }
    on: { ship: shipped }
  shipped: { type: final }
  lost: { type: final }
on: { workspace.lost: .lost }
