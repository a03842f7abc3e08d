description: Give someone a production role for some hours, once two other people approve, and always take it back.

input:
  type: object
  required: [role, hours, why]
  properties:
    role: { type: string, enum: "{{ vars.roles }}" }
    hours: { type: number, exclusiveMinimum: 0, maximum: "{{ vars.maxHours }}" }
    why: { type: string, minLength: 1, maxLength: 1000 }

labels:
  person: "{{ run.startedBy.person }}"
  role: "{{ input.role }}"

triggers:
  slack:
    # /access orders-db-read 2 a stuck refund
    slash_command./access:
      if: has(caller.person) && 'engineers' in caller.groups
      input:
        role: "{{ payload.text.trim().split(' ')[0] }}"
        # What is no number becomes 0, which the schema refuses.
        hours: >-
          {{ cel.bind(word, payload.text.trim().split(' ')[?1].orValue(''),
          word.matches('^[0-9]{1,3}([.][0-9]+)?$') ? double(word) : 0.0) }}
        why: "{{ payload.text.trim().split(' ', 3)[?2].orValue('') }}"
      reply: >-
        {{ outcome.state != 'skipped' ? 'Asking for two approvals: ' + run.url
        : 'Write /access, a role (' + vars.roles.join(', ') + '), up to ' + string(vars.maxHours) + ' hours, and why.' }}

context:
  request: "{{ run.startedBy.person }}'s request for {{ input.role }}"
  approvers: []
  until: ""
  # Why the request came to nothing, if it did.
  problem: ""
  failedRevokes: 0

events:
  approve: { description: Add your approval. }
  decline: { description: End this request. }

guards:
  notWhoAsked: event.sender.person != run.startedBy.person
  notAgain: "!(event.sender.person in context.approvers)"
  succeeded: event.output.outcome == 'response' && event.output.status >= 200 && event.output.status < 300
  notFound: event.output.outcome == 'response' && event.output.status == 404
  neverSent: event.output.outcome in ['unreachable', 'refused']

delays:
  reminder: "{{ vars.remindAfter }}"
  expiry: "{{ vars.expireAfter }}"
  requestedHours: "{{ timestamp(context.until) - now }}"

actors:
  # Only plain_text holds what a person typed, so <!channel> in it pings nobody.
  ask:
    http:
      <<: &slack
        method: POST
        url: "{{ vars.slackUrl }}/api/chat.postMessage"
        auth: { bearer: SLACK_BOT_TOKEN }
        input: { type: object, required: [text], properties: { text: { type: string } } }
      request:
        json:
          channel: "{{ vars.channel }}"
          text: A request for production access needs approval.
          blocks:
            - &text { type: section, text: { type: plain_text, emoji: false, text: "{{ input.text }}" } }
            - type: actions
              elements:
                - { type: button, action_id: approve, value: "{{ run.id }}", style: primary, text: { type: plain_text, text: Approve } }
                - { type: button, action_id: decline, value: "{{ run.id }}", text: { type: plain_text, text: Decline } }
  tell:
    http:
      <<: *slack
      request:
        json: { channel: "{{ vars.channel }}", text: News of production access., blocks: [*text] }

  # One Gate takes Slack's buttons and `jr2 send` alike.
  approvals:
    gate:
      meta:
        type: object
        required: [run]
        properties: { run: { type: string }, person: { type: string }, role: { type: string }, hours: { type: number }, why: { type: string } }
      key: "{{ meta.run }}"
      hooks:
        slack:
          block_actions.approve: { key: "{{ payload.actions[0].value }}", send: { type: approve } }
          block_actions.decline: { key: "{{ payload.actions[0].value }}", send: { type: decline } }
      reply: >-
        {{ outcome.state == 'refused' ? 'Only approvers decide. Each counts once, and nobody approves their own request.'
        : outcome.event == 'approve' ? 'Your approval is counted.' : 'Declined.' }}

  # A grant is named by its run, so it can be revoked even if the answer to it never came.
  grant:
    http:
      <<: &iam
        url: "{{ vars.iamUrl }}/grants"
        timeout: "{{ vars.iamTimeout }}"
        auth:
          oauth2:
            tokenUrl: "{{ vars.tokenUrl }}"
            clientId: "{{ vars.clientId }}"
            clientSecret: IAM_CLIENT_SECRET
            scopes: [grants]
            resource: "{{ vars.iamUrl }}"
      method: PUT
      input: { type: object, required: [person, role, expiresAt], additionalProperties: true }
      request: { path: ["{{ run.id }}"], json: "{{ input }}" }
      response:
        json: { type: object, required: [signInUrl], properties: { signInUrl: { type: string } } }
  revoke:
    http:
      <<: *iam
      method: DELETE
      request: { path: ["{{ run.id }}"] }
      idempotent: true

initial: approval
states:
  # The Gate is open throughout, so approvers can still sign in and answer while Slack is down.
  approval:
    invoke:
      src: approvals
      input:
        meta:
          run: "{{ run.id }}"
          person: "{{ run.startedBy.person }}"
          role: "{{ input.role }}"
          hours: "{{ input.hours }}"
          why: "{{ input.why }}"
    on:
      approve:
        guard: notWhoAsked && notAgain
        actions: { assign: { approvers: "{{ context.approvers + [event.sender.person] }}" } }
      decline:
        target: closing
        actions: { assign: { problem: "{{ event.sender.person }} declined" } }
    always: { guard: size(context.approvers) >= 2, target: granted }
    after:
      expiry:
        target: closing
        actions: { assign: { problem: it expired } }
    initial: asking
    states:
      asking:
        invoke:
          src: ask
          input: { text: "{{ run.startedBy.person }} asks for {{ input.role }} for {{ input.hours }} h: {{ input.why }}" }
          onDone: waiting
      waiting:
        after: { reminder: reminding }
      reminding:
        invoke:
          src: ask
          input:
            text: >-
              Reminder: {{ context.request }} has {{ size(context.approvers) }} of 2 approvals.
              It is for {{ input.hours }} h: {{ input.why }}
          onDone: reminded
      reminded: {}

  # From here the role may be held, so every way out leads through `revoking`, unless the grant was never sent.
  granted:
    entry: { assign: { until: "{{ now + duration(string(int(input.hours * 3600.0)) + 's') }}" } }
    on: { run.cancel: revoking, run.error: revoking }
    initial: granting
    states:
      granting:
        invoke:
          src: grant
          # With expiresAt the IAM service ends the grant by itself, even if jr2 is down.
          input: { person: "{{ run.startedBy.person }}", role: "{{ input.role }}", expiresAt: "{{ context.until }}" }
          onDone:
            - { guard: succeeded, target: held }
            - guard: neverSent
              target: "#access.closing"
              actions: { assign: { problem: "the grant was not sent: {{ event.output.reason }}" } }
            - target: "#access.revoking"
              actions: { assign: { problem: the IAM service did not confirm the grant } }
      held:
        invoke:
          src: tell
          input: { text: "{{ context.request }} is granted until {{ context.until }}. Sign in at {{ event.output.json.signInUrl }}" }
          onDone: {}
        after: { requestedHours: "#access.revoking" }

  # It never gives up. A cancel or a defect here only starts it afresh.
  revoking:
    on:
      run.cancel: &afresh { target: revoking, reenter: true }
      run.error: *afresh
    initial: calling
    states:
      calling:
        invoke:
          src: revoke
          onDone:
            - { guard: succeeded || notFound, target: "#access.closing" }
            # The channel hears of the first failure, and then of every thirtieth.
            - { guard: context.failedRevokes % 30 == 0, target: warning }
            - pausing
      warning:
        invoke:
          src: tell
          input: { text: "{{ context.request }} could not be revoked. Trying again every minute: {{ run.url }}" }
          onDone: pausing
      pausing:
        entry: { assign: { failedRevokes: "{{ context.failedRevokes + 1 }}" } }
        after: { 1m: calling }

  closing:
    invoke:
      src: tell
      input: { text: "{{ context.request }} is closed: {{ context.problem == '' ? 'the role is revoked' : context.problem }}." }
      onDone:
        - { guard: context.problem == '', target: revoked }
        - notGranted

  revoked: { type: final }
  notGranted:
    invoke: { src: fail, input: { reason: "{{ context.problem }}" } }

output:
  approvedBy: "{{ context.approvers }}"
  until: "{{ context.until }}"
