initial: napping
states:
  napping: { after: { 1h: over } }
  over: { type: final }
