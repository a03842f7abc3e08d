description: The run of a tick.
initial: over
states:
  over: { type: final }
