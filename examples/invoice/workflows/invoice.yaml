description: An Agent checks an invoice's total and drafts a letter to the supplier. A person decides whether it is sent.

input:
  type: object
  required: [invoice]
  properties:
    invoice: { type: string, description: "The invoice's lines and total, as text." }

context:
  letter: ""
  sent: false

events:
  draft:
    description: Hand in a letter to the supplier. The answer says whether it was sent.
    input:
      type: object
      required: [letter]
      properties: { letter: { type: string } }
  close:
    description: Nothing is left to do about this invoice.
  send:
    description: Send the letter as it stands.
  revise:
    description: Give the letter back to the Agent.
    input:
      type: object
      required: [note]
      properties: { note: { type: string } }

actors:
  clerk:
    agent:
      model: local/qwen3
      workspace: none
      instructions: >-
        You check invoices. Add amounts with your tool, and never in your head. If the total is wrong,
        draft a short letter to the supplier. Close the invoice once it is right, or the letter is sent.
      # The Agent may add. It cannot reach the tool that sends.
      mcp: [{ server: office, tools: [get-sum] }]
      budget: { tokens: 100000 }

  mail:
    mcp:
      server: office
      call: echo
      input:
        type: object
        required: [message]
        properties: { message: { type: string } }

initial: open
states:
  # One Turn lasts for all of this state, so the Agent hears what became of each draft.
  open:
    invoke:
      src: clerk
      input: { prompt: "Check this invoice: {{ input.invoice }}" }
    on:
      agent.fault: abandoned
    initial: checking
    states:
      checking:
        on:
          draft:
            guard: "!context.sent"
            target: review
            actions: { assign: { letter: "{{ event.letter }}" } }
          close: "#closed"
      review:
        invoke:
          id: review
          src: gate
          input: { meta: { letter: "{{ context.letter }}" } }
        on:
          send: mailing
          revise: checking
      mailing:
        invoke:
          src: mail
          input: { message: "{{ context.letter }}" }
          onDone:
            target: checking
            actions: { assign: { sent: "{{ event.output.outcome == 'returned' && !event.output.isError }}" } }

  closed:
    id: closed
    type: final

  abandoned:
    invoke:
      src: fail
      input: { reason: "{{ event.reason }}" }

output:
  letter: "{{ context.letter }}"
  sent: "{{ context.sent }}"
