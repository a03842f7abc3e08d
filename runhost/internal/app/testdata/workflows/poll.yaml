events: { green: {} }
actors:
  status:
    http: { method: GET, url: "https://target.example/status" }
  checks:
    gate:
      look:
        read: status
        every: 1s
        until: { if: "output.outcome == 'response'", send: { type: green } }
initial: waiting
states:
  waiting:
    invoke: { src: checks }
    on: { green: passed }
  passed: { type: final }
