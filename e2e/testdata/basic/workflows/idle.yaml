initial: done
states:
  done: { type: final }
