description: Ends as it starts, so a flood of it leaves nothing live.

initial: done
states:
  done: { type: final }
