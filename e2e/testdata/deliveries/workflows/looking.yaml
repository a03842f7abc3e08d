description: Ask the service for a review whose delivery may never come.

input: &pr { type: object, required: [pr], properties: { pr: { type: string } } }
events:
  reviewed: { input: { type: object, required: [by], properties: { by: { type: string } } } }

actors:
  review:
    gate:
      meta: *pr
      look:
        read: reviews
        input: "{{ meta }}"
        every: 1s
        until:
          if: has(output.json) && size(output.json) > 0
          send: { type: reviewed, by: "{{ output.json[0] }}" }
  reviews:
    http:
      method: GET
      url: http://127.0.0.1:9009/reviews
      input: *pr
      request: { path: ["{{ input.pr }}"] }
      response: { json: { type: array, items: { type: string } } }

initial: waiting
states:
  waiting:
    invoke: { src: review, input: { meta: "{{ input }}" } }
    on: { reviewed: done }
  done: { type: final }

output: "{{ event.by }} by {{ event.sender.via }} of {{ event.sender.name }}"
