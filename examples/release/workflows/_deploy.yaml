# The _ in the file's name makes this a Machine for Workflows to invoke. No Caller can start it.
description: Ask the deploy service to roll out one commit, at most once.

input:
  type: object
  required: [repo, commit]
  properties:
    repo: { type: string }
    commit: { type: string }

context:
  retries: 0

events:
  confirm:
    description: The commit is live.
  abandon:
    description: The commit is not live. End the release.

delays:
  backoff: "{{ context.retries * 10000 }}"

actors:
  rollout:
    http:
      method: POST
      url: http://127.0.0.1:9009/rollouts
      auth: { bearer: DEPLOY_TOKEN }
      timeout: 2m
      input:
        type: object
        required: [repo, commit]
        properties:
          repo: { type: string }
          commit: { type: string }
      request:
        json: { repo: "{{ input.repo }}", commit: "{{ input.commit }}" }

initial: calling
states:
  calling:
    invoke:
      src: rollout
      input: { repo: "{{ input.repo }}", commit: "{{ input.commit }}" }
      onDone:
        - guard: event.output.outcome == 'response' && event.output.status < 300
          target: live
        # No request left jr2, so a second call cannot deploy twice.
        - guard: event.output.outcome == 'unreachable' && context.retries < 3
          target: pausing
        # The service may have acted. Only a person can find out.
        - guard: event.output.outcome == 'unknown'
          target: verify
        - target: unsuccessful

  pausing:
    entry: { assign: { retries: "{{ context.retries + 1 }}" } }
    after: { backoff: calling }

  verify:
    invoke:
      src: gate
      input:
        meta: { question: "The deploy service never answered. Is {{ input.commit }} live?" }
    on:
      confirm: live
      abandon: unsuccessful

  live:
    type: final

  unsuccessful:
    invoke:
      src: fail
      input: { reason: the deploy did not succeed }
