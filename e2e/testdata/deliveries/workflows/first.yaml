description: End at the first review of a pull request.

input: &pr { type: object, required: [pr], properties: { pr: { type: string } } }
events: { reviewed: {} }

actors:
  early:
    gate:
      meta: *pr
      key: "{{ meta.pr }}"
      since: run
      hooks:
        github:
          pull_request_review.submitted: { key: "{{ payload.pull_request.title }}", send: { type: reviewed } }

initial: waiting
states:
  waiting:
    invoke: { src: early, input: { meta: "{{ input }}" } }
    on: { reviewed: done }
  done: { type: final }
