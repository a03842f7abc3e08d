description: Wait for a review of a pull request, and end with its text.

input: { type: object, required: [pr], properties: { pr: { type: integer } } }

context:
  text: ""

events:
  reviewed:
    input: { type: object, required: [text], properties: { text: { type: string } } }

actors:
  github:
    gate:
      meta: { type: object, required: [pr], properties: { pr: { type: integer } } }
      key: "#{{ meta.pr }}"
      delivers: [reviewed]
      hooks:
        github:
          pull_request_review.submitted:
            key: "#{{ payload.pull_request.number }}"
            send: { type: reviewed, text: "{{ payload.review.body }}" }

initial: waiting
states:
  waiting:
    invoke: { src: github, input: { meta: { pr: "{{ input.pr }}" } } }
    on:
      reviewed: { target: done, actions: { assign: { text: "{{ event.text }}" } } }
    after: { 1d: done }
  done: { type: final }

output: "{{ context.text }}"
