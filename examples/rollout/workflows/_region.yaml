description: Deploy to one region and wait until it is healthy. It fails if the region does not get there.

input:
  type: object
  required: [service, version, region]
  properties: { service: { type: string }, version: { type: string }, region: { type: string } }

context:
  # How many of vars.pauses are used up.
  paused: 0

events:
  arrived: { description: The deploy service has this deploy. Watch it. }
  lost: { description: The deploy service does not have this deploy. Send it again. }
  abort: { description: Roll back. }

guards:
  responded: event.output.outcome == 'response'
  patient: context.paused < size(vars.pauses)

delays:
  backoff: "{{ vars.pauses[context.paused] }}"

actions:
  countPause: { assign: { paused: "{{ context.paused + 1 }}" } }

actors:
  # Not idempotent: a second deploy would make the new version the one that a rollback returns to.
  deploy:
    http:
      <<: &service
        url: "{{ vars.deployUrl }}/rollouts"
        auth: { bearer: DEPLOY_TOKEN }
        input: { type: object, properties: { service: { type: string }, version: { type: string }, region: { type: string } } }
      method: POST
      request:
        path: &path ["{{ run.id }}", "{{ input.region }}"]
        json: { service: "{{ input.service }}", version: "{{ input.version }}" }
  poll:
    http:
      <<: *service
      method: GET
      request: { path: *path }
      response:
        json: { type: object, required: [state], properties: { state: { type: string } } }
      idempotent: true

initial: deploying
states:
  deploying:
    invoke:
      src: deploy
      input: "{{ input }}"
      onDone:
        - { guard: responded && event.output.status < 300, target: watching }
        # Nothing was sent, so another try is safe.
        - { guard: event.output.outcome == 'unreachable' && patient, target: retrying }
        # A 5xx says as little as a dropped connection: it may come from a proxy that stopped waiting.
        - { guard: event.output.outcome == 'unknown' || responded && event.output.status >= 500, target: inDoubt }
        - notTaken
  retrying:
    after: { backoff: { target: deploying, actions: countPause } }

  # No timer guesses for the person. Until they answer, this service's later rollouts wait.
  inDoubt:
    invoke:
      src: gate
      input:
        meta:
          summary: "Did the deploy of {{ input.service }} {{ input.version }} to {{ input.region }} arrive?"
          cause: &cause "{{ event.output.outcome == 'response' ? 'HTTP ' + string(event.output.status) : event.output.reason }}"
          lookAt: "{{ vars.deployUrl }}/rollouts/{{ run.id }}/{{ input.region }}"
    on: { arrived: watching, lost: deploying, abort: aborted }

  watching:
    entry: { assign: { paused: 0 } }
    initial: pausing
    states:
      pausing:
        after: { backoff: { target: polling, actions: countPause } }
      polling:
        invoke:
          src: poll
          input: "{{ input }}"
          onDone:
            - { guard: "responded && event.output.?json.?state.orValue('') == 'healthy'", target: "#healthy" }
            - { guard: "responded && event.output.?json.?state.orValue('') == 'failed'", target: "#unhealthy" }
            # A poll that fails says nothing about the region.
            - { guard: patient, target: pausing }
            - "#late"

  healthy: { id: healthy, type: final }

  notTaken:
    invoke: { src: fail, input: { reason: *cause } }
  aborted:
    invoke: { src: fail, input: { reason: "{{ event.sender.name }} aborted the deploy" } }
  unhealthy:
    id: unhealthy
    invoke: { src: fail, input: { reason: the deploy failed } }
  late:
    id: late
    invoke: { src: fail, input: { reason: it was not healthy in time } }
