description: Take every review of a pull request, so that one which came twice would show.

input: &pr { type: object, required: [pr], properties: { pr: { type: string } } }
events: { reviewed: {} }

actors:
  review:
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
    invoke: { src: review, input: { meta: "{{ input }}" } }
    on: { reviewed: { target: waiting, reenter: true } }
