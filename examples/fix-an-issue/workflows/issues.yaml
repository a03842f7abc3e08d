description: Starts a run of fix for each issue that gets the label "agent", eight at a time.

actors:
  fix: { dispatch: { workflow: fix, wait: true } }

pool:
  standing: true
  worker: fix
  cap: 8
  itemId: "{{ item.number }}"
  source:
    item:
      type: object
      required: [number, title, body]
      properties: { number: { type: integer }, title: { type: string }, body: { type: string } }
    hooks:
      github:
        # Anyone can open an issue, and only the project's own people can label one.
        issues.labeled:
          - if: "payload.label.name == 'agent'"
            carry:
              number: "{{ payload.issue.number }}"
              title: "{{ payload.issue.title }}"
              body: "{{ payload.issue.body == null ? '' : payload.issue.body }}"
          - skip: another label
