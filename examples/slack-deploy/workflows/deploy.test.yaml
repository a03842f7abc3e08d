# `jr2 test` plays these on a fake clock, with no server and no Slack.
tests:
  - name: a command and another person's click deploy the service
    run: &run { id: run-1 }
    steps:
      - &command
        deliver:
          kind: slack
          key: slash_command./deploy
          payload: { text: storefront the cart is fixed, channel_id: C0DEPLOYS }
          as: developer-1
          reply: "Asking for approval: http://jr2.test/console/runs/run-1"
      - &posted { settle: { slot: ask, output: { outcome: response, json: { ok: true } } } }
      - deliver: &click
          kind: slack
          key: block_actions.approve
          payload: { actions: [{ value: run-1 }] }
          as: approver-1
          reply: Deploying storefront.
      - expect: { requests: { rollout: { json: { service: storefront } } } }
      - settle: { slot: rollout, output: { outcome: response, status: 201 } }
      - expect: { output: { service: storefront, askedBy: developer-1, approvedBy: approver-1 } }

  - name: a click that beats Slack's answer to the post counts
    run: *run
    steps:
      - *command
      - deliver: { <<: *click, reply: "" }
      - *posted
      - expect: { value: deploying }

  - name: nobody approves their own request
    run: *run
    steps:
      - *command
      - *posted
      - deliver:
          <<: *click
          as: developer-1
          reply: Only an approver can decide this, and nobody approves their own request.
      - expect: { value: approval }

  - name: a declined request fails
    run: *run
    steps:
      - *command
      - *posted
      - deliver: { <<: *click, key: block_actions.decline, reply: Declined. }
      - expect: { output: { reason: the deploy was declined } }

  - name: a message that Slack turns down fails the run with its error
    run: *run
    steps:
      - *command
      - settle: { slot: ask, output: { outcome: response, json: { ok: false, error: not_in_channel } } }
      - expect: { output: { reason: Slack did not take the message, detail: not_in_channel } }

  - name: a command with no reason gets the usage
    steps:
      - deliver:
          kind: slack
          key: slash_command./deploy
          payload: { text: storefront, channel_id: C0DEPLOYS }
          as: developer-1
          reply: Write /deploy, the name of the service, and why.
      - expect: { status: none }

  - name: someone whom jr2.yaml does not list starts nothing
    steps:
      - deliver:
          kind: slack
          key: slash_command./deploy
          payload: { text: storefront for fun, channel_id: C0DEPLOYS }
          as: { onBehalfOf: U0GUEST1 }
      - expect: { status: none }
