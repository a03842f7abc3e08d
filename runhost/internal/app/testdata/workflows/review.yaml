input:
  type: object
  required: [pr]
  properties: { pr: { type: integer } }
context: { reviews: 0 }
events:
  reviewed:
    input:
      type: object
      required: [state]
      properties: { state: { type: string } }
actors:
  pullRequest:
    gate:
      meta:
        type: object
        required: [pr]
        properties: { pr: { type: integer } }
      key: "pr-{{ meta.pr }}"
      delivers: [reviewed]
      look: none
      reply: "{{ outcome.state }} for {{ meta.pr }}"
      hooks:
        github:
          pull_request_review.submitted:
            key: "pr-{{ payload.pull_request.number }}"
            if: payload.review.state != 'commented'
            send: { type: reviewed, state: "{{ payload.review.state }}" }
initial: waiting
states:
  waiting:
    invoke:
      src: pullRequest
      input: { meta: { pr: "{{ input.pr }}" } }
    on:
      # The Gate opens again with the same key, and must not hear the same delivery again.
      reviewed:
        guard: event.state == 'approved'
        target: waiting
        reenter: true
        actions: { assign: { reviews: "{{ context.reviews + 1 }}" } }
