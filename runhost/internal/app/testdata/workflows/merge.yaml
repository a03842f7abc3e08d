description: Collects a pull request's comments, which may come before its Gate opens.
input:
  type: object
  required: [pr]
  properties: { pr: { type: integer, minimum: 1 } }
triggers:
  github:
    pull_request.opened:
      if: payload.pull_request.title != 'draft'
      key: "{{ payload.pull_request.number }}"
      input: { pr: "{{ payload.pull_request.number }}" }
      reply: "{{ outcome.state }}"
context: { heard: "" }
events:
  listen: {}
  commented:
    input: { type: object, required: [text], properties: { text: { type: string } } }
actors:
  comments:
    gate:
      meta: { type: object, required: [pr], properties: { pr: { type: integer } } }
      key: "{{ meta.pr }}"
      since: run
      hooks:
        github:
          issue_comment.created:
            key: "{{ payload.issue.number }}"
            if: payload.comment.body != 'noise'
            send: { type: commented, text: "{{ payload.comment.body }}" }
initial: building
states:
  building:
    invoke: { src: gate }
    on: { listen: listening }
  listening:
    invoke:
      src: comments
      input: { meta: { pr: "{{ input.pr }}" } }
    on:
      commented:
        target: listening
        reenter: true
        actions: { assign: { heard: "{{ context.heard + event.text }}" } }
