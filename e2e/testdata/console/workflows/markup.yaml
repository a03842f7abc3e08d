# Each text that an author can write holds markup.
description: &markup <img src=x onerror=alert(1)></textarea><script>alert(1)</script> javascript:alert(1)

labels: { text: "{{ input.text }}" }

input:
  type: object
  required: [text]
  properties:
    text: { type: string, description: *markup }
    choice: { type: string, title: *markup, enum: [*markup] }

context: { text: "{{ input.text }}" }

events:
  reject:
    description: *markup
    input: { type: object, required: [reason], properties: { reason: { type: string, description: *markup } } }

actors:
  echo:
    http:
      method: POST
      url: http://127.0.0.1:9009/echo
      input: { type: object, required: [text], properties: { text: { type: string } } }
      request: { text: "{{ input.text }}" }

initial: calling
states:
  calling:
    invoke: { src: echo, input: { text: "{{ input.text }}" }, onDone: review }
  review:
    description: *markup
    tags: [*markup]
    meta: { note: *markup }
    invoke: { src: gate, input: { meta: "{{ {input.text: input.text, 'link': 'https://example.com/a?b=1'} }}" } }
    on: { reject: rejected }
  rejected:
    invoke: { src: fail, input: { reason: "{{ event.reason }}" } }
