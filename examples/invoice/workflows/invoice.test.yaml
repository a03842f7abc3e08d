tests:
  - name: a right invoice needs nobody
    input: { invoice: "desk 200, lamp 40, total 240" }
    steps:
      - pick: { agent: clerk, event: { type: close } }
      - expect: { status: done, output: { letter: "", sent: false } }

  - name: the letter goes out as the person last saw it
    input: { invoice: "desk 200, lamp 40, total 260" }
    steps:
      - pick: { agent: clerk, event: { type: draft, letter: Wrong total. } }
      - answer: { gate: review, event: { type: revise, note: Give the right total. } }
      - pick: { agent: clerk, event: { type: draft, letter: The total is 240. } }
      - answer: { gate: review, event: { type: send } }
      - settle: { slot: mail, output: { outcome: returned, isError: false, text: queued } }
      - pick: { agent: clerk, event: { type: close } }
      - expect: { status: done, output: { letter: The total is 240., sent: true } }

  - name: a letter whose fate is unknown does not count as sent
    input: { invoice: "desk 200, lamp 40, total 260" }
    steps:
      - pick: { agent: clerk, event: { type: draft, letter: The total is 240. } }
      - answer: { gate: review, event: { type: send } }
      - settle: { slot: mail, output: { outcome: unknown, reason: no answer came } }
      - pick: { agent: clerk, event: { type: close } }
      - expect: { status: done, output: { letter: The total is 240., sent: false } }

  - name: a fault fails the run with its reason
    input: { invoice: "desk 200, total 200" }
    steps:
      - fault: { agent: clerk, reason: the budget is spent }
      - expect: { status: failed, output: { reason: the budget is spent } }
