events:
  approve: {}

initial: review
states:
  review:
    invoke: { src: gate }
    on: { approve: signing }
  signing:
    invoke: { src: gate }
    on: { approve: done }
  done: { type: final }
