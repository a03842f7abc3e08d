description: An Agent drafts a reply to a customer, and a person approves it.

input: { type: object, required: [question], properties: { question: { type: string } } }
context: { reply: "" }

events:
  propose:
    description: Propose a reply.
    input: { type: object, required: [text], properties: { text: { type: string } } }
  approve: { description: Send the reply. }
  deny: { description: Ask for another draft. }

actors:
  writer:
    agent: { model: local/default, workspace: none, instructions: You answer customers' questions. }

initial: writing
states:
  writing:
    invoke: { src: writer, input: { prompt: "Answer this: {{ input.question }}" } }
    on: { agent.fault: faulted }
    initial: thinking
    states:
      thinking:
        on:
          propose: { target: review, actions: { assign: { reply: "{{ event.text }}" } } }
      review:
        invoke: { id: review, src: gate, input: { meta: { reply: "{{ context.reply }}" } } }
        on: { approve: "#reply.sent", deny: thinking }
  sent: { type: final }
  faulted:
    invoke: { src: fail, input: { reason: "{{ event.reason }}" } }
