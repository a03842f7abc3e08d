description: A comment opens a ticket, and later comments give it two votes.

input: { type: object, required: [issue], properties: { issue: { type: integer, maximum: 99 } } }
context: { votes: [], via: "" }
events:
  open: {}
  vote: { input: { type: object, required: [text], properties: { text: { type: string } } } }

triggers:
  github:
    issue_comment.created:
      - if: payload.comment.body == 'ticket'
        key: "{{ payload.issue.number }}"
        input: { issue: "{{ payload.issue.number }}" }
        reply: "{{ outcome.state }} {{ run.id }}"
      - if: payload.comment.body == 'another'
        input: { issue: 0 }
        reply: "{{ delivery }} of {{ caller.name }} {{ outcome.state }} {{ run.workflow }}"

actors:
  votes:
    gate:
      meta: &meta { type: object, required: [issue], properties: { issue: { type: integer } } }
      key: "{{ meta.issue }}"
      since: run
      hooks:
        github:
          issue_comment.created:
            key: "{{ payload.issue.number }}"
            if: payload.comment.body != 'chat'
            send: { type: vote, text: "{{ payload.comment.body }}" }
      look:
        read: issue
        input: "{{ meta }}"
        until:
          - if: has(output.json) && output.json.state == 'closed'
            send: { type: vote, text: "closed {{ meta.issue }}" }
          - if: has(output.json) && output.json.state == 'spam'
            send: { type: vote, text: spam }
      reply: "{{ outcome.state }} {{ outcome.event }} of {{ caller.name }} on {{ meta.issue }}: {{ outcome.status }}"
  lastWord:
    gate:
      meta: *meta
      key: "{{ meta.issue }}"
      since: 1h
      hooks:
        github:
          issue_comment.created:
            key: "{{ payload.issue.number }}"
            send: { type: vote, text: "{{ payload.comment.body }}" }
      reply: Thanks
  issue:
    http:
      method: GET
      url: https://desk.example.com/issues
      input: *meta
      request: { path: ["{{ input.issue }}"] }
      response: { json: { type: object, properties: { state: { type: string } } } }

guards:
  isNoSpam: event.text != 'spam'
actions:
  count: { assign: { votes: "{{ context.votes + [event.text] }}", via: "{{ event.sender.via }}/{{ event.sender.name }}" } }

initial: triage
states:
  triage:
    invoke: { src: gate }
    on: { open: voting }
    after: { 2d: voting }
  voting:
    invoke: { src: votes, input: { meta: "{{ input }}" } }
    on: { vote: { guard: isNoSpam, actions: count } }
    always: { guard: size(context.votes) == 2, target: closing }
  closing:
    invoke: { src: lastWord, input: { meta: "{{ input }}" } }
    on: { vote: { guard: isNoSpam, actions: count, target: closed } }
  closed: { type: final }

output: "{{ run.startedBy.via }}/{{ run.startedBy.name }}"
