description: Deploy a service that someone asks for in Slack, once another person approves it there.

input:
  type: object
  required: [service, why, channel]
  properties:
    service: { type: string, pattern: "^[a-z][a-z0-9-]{0,62}$" }
    why: { type: string, minLength: 1, maxLength: 1000 }
    channel: { type: string }

triggers:
  slack:
    slash_command./deploy:
      if: has(caller.person)
      input:
        service: "{{ payload.text.trim().split(' ')[0] }}"
        why: "{{ payload.text.trim().split(' ', 2)[?1].orValue('') }}"
        channel: "{{ payload.channel_id }}"
      reply: >-
        {{ outcome.state == 'skipped' ? 'Write /deploy, the name of the service, and why.' : 'Asking for approval: ' + run.url }}

context:
  approver: ""

events:
  approve: {}
  decline: {}

actors:
  # Only plain_text holds what a person typed, so <!channel> in it pings nobody.
  ask:
    http:
      method: POST
      url: http://127.0.0.1:9009/api/chat.postMessage
      auth: { bearer: SLACK_BOT_TOKEN }
      input:
        type: object
        required: [channel, question]
        properties: { channel: { type: string }, question: { type: string } }
      request:
        json:
          channel: "{{ input.channel }}"
          text: A deploy needs approval.
          blocks:
            - type: section
              text: { type: plain_text, emoji: false, text: "{{ input.question }}" }
            - type: actions
              elements:
                - { type: button, action_id: approve, value: "{{ run.id }}", style: primary, text: { type: plain_text, text: Approve } }
                - { type: button, action_id: decline, value: "{{ run.id }}", text: { type: plain_text, text: Decline } }
      response:
        json: { type: object, properties: { ok: { type: boolean }, error: { type: string } } }

  # A button's value is its run's id, so a click finds its Gate by that key.
  buttons:
    gate:
      meta:
        type: object
        required: [run, service]
        properties: { run: { type: string }, service: { type: string } }
      key: "{{ meta.run }}"
      # The buttons can be pressed before Slack's answer to the post has opened this Gate.
      since: run
      hooks:
        slack:
          block_actions.approve: { key: "{{ payload.actions[0].value }}", send: { type: approve } }
          block_actions.decline: { key: "{{ payload.actions[0].value }}", send: { type: decline } }
      reply: >-
        {{ outcome.state == 'refused' ? 'Only an approver can decide this, and nobody approves their own request.'
        : outcome.event == 'approve' ? 'Deploying ' + meta.service + '.' : 'Declined.' }}

  rollout:
    http:
      method: POST
      url: http://127.0.0.1:9009/rollouts
      auth: { bearer: DEPLOY_TOKEN }
      input: { type: object, required: [service], properties: { service: { type: string } } }
      request:
        json: { service: "{{ input.service }}" }

guards:
  succeeded: event.output.outcome == 'response' && event.output.status < 300

initial: asking
states:
  asking:
    invoke:
      src: ask
      input:
        channel: "{{ input.channel }}"
        question: "{{ run.startedBy.person }} asks to deploy {{ input.service }}: {{ input.why }}"
      onDone:
        # Slack turns a message down with a 200 and ok: false.
        - { guard: "succeeded && event.output.?json.?ok.orValue(true)", target: approval }
        # The message may be there.
        - { guard: event.output.outcome == 'unknown', target: approval }
        - unheard

  approval:
    invoke:
      src: buttons
      input:
        meta: { run: "{{ run.id }}", service: "{{ input.service }}" }
    on:
      approve:
        guard: event.sender.person != run.startedBy.person
        target: deploying
        actions: { assign: { approver: "{{ event.sender.person }}" } }
      decline: declined
    after: { 4h: expired }

  deploying:
    invoke:
      src: rollout
      input: { service: "{{ input.service }}" }
      onDone:
        - { guard: succeeded, target: deployed }
        - broken

  deployed: { type: final }

  unheard:
    invoke: { src: fail, input: { reason: Slack did not take the message, detail: "{{ event.output.?json.?error }}" } }
  declined:
    invoke: { src: fail, input: { reason: the deploy was declined } }
  expired:
    invoke: { src: fail, input: { reason: nobody decided in time } }
  broken:
    invoke: { src: fail, input: { reason: the deploy service did not confirm the deploy } }

output:
  service: "{{ input.service }}"
  askedBy: "{{ run.startedBy.person }}"
  approvedBy: "{{ context.approver }}"
