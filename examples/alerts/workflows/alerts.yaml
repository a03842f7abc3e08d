description: Starts a run of ticket for each Sentry issue that alerts, twenty at a time.

actors:
  ticket: { dispatch: { workflow: ticket, wait: true } }

pool:
  standing: true
  worker: ticket
  cap: 20
  itemId: "{{ item.issue }}"
  source:
    hold: 10000
    item:
      type: object
      required: [issue, title]
      properties: { issue: { type: string }, title: { type: string } }
    hooks:
      sentry:
        event_alert.triggered:
          - { if: "payload.data.event.?level.orValue('') == 'info'", skip: only for information }
          - carry:
              issue: "{{ string(payload.data.event.issue_id) }}"
              title: "{{ payload.data.event.title }}"
