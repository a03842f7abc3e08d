events:
  doze: {}

initial: awake
states:
  awake:
    invoke: { src: gate }
    on: { doze: asleep }
  asleep:
    after: { 2s: rested }
  rested: { type: final }
