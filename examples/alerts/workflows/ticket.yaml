description: Opens a ticket for one Sentry issue.

input:
  type: object
  required: [issue, title]
  properties: { issue: { type: string }, title: { type: string } }

labels: { issue: "{{ input.issue }}" }

actors:
  tracker:
    http:
      method: POST
      url: http://127.0.0.1:9009/tickets
      input: { type: object, properties: { issue: { type: string }, title: { type: string } } }
      request: { json: "{{ input }}" }

initial: opening
states:
  opening:
    invoke:
      src: tracker
      input: "{{ input }}"
      onDone:
        - { guard: "event.output.outcome == 'response' && event.output.status < 300", target: opened }
        - failed
  opened: { type: final }
  failed:
    invoke: { src: fail, input: { reason: the tracker did not confirm the ticket } }
