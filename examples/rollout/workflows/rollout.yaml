description: Roll a version out one region at a time. If a region fails, roll back every region that was touched.

input:
  type: object
  required: [service, version]
  properties:
    service: { type: string, pattern: "^[a-z][a-z0-9-]{0,62}$" }
    version: { type: string, minLength: 1, maxLength: 128 }
    regions:
      description: The regions, in order. By default all of this environment's.
      type: array
      items: { type: string, enum: "{{ vars.regions }}" }
      minItems: 1
      uniqueItems: true
      default: "{{ vars.regions }}"

labels:
  service: "{{ input.service }}"
  version: "{{ input.version }}"

# The next rollout of a service waits until this one has ended, with its rollback.
concurrency: { key: "{{ input.service }}", limit: 1, overlap: queue }

context:
  # The regions that may have the new version, newest first. One is listed before its deploy is sent.
  touched: []
  problem: ""

events:
  tryAgain: { description: Send the rollback again. }
  doneByHand: { description: This region is rolled back. Go on with the next. }

actions:
  untouch: { assign: { touched: "{{ context.touched.slice(1, size(context.touched)) }}" } }

actors:
  region:
    machine: { file: _region.yaml }
  rollback:
    http:
      method: POST
      url: "{{ vars.deployUrl }}/rollouts"
      auth: { bearer: DEPLOY_TOKEN }
      input: { type: object, required: [region], properties: { region: { type: string } } }
      request: { path: ["{{ run.id }}", "{{ input.region }}", rollback] }
      timeout: 10m
      idempotent: true

initial: rolling
states:
  rolling:
    entry: { assign: { touched: "{{ [input.regions[size(context.touched)]] + context.touched }}" } }
    invoke:
      src: region
      id: region
      input: { service: "{{ input.service }}", version: "{{ input.version }}", region: "{{ context.touched[0] }}" }
      onDone:
        - { guard: size(context.touched) < size(input.regions), target: rolling, reenter: true }
        - live
      onError:
        guard: event.error.isFailure
        target: rollingBack
        actions: { assign: { problem: "{{ context.touched[0] }}: {{ event.error.reason }}" } }
    on: &cleanup
      run.cancel: { target: rollingBack, reenter: true }
      run.error: { target: rollingBack, reenter: true }

  rollingBack:
    # A cancel does not stop a rollback. It goes on from the same region.
    on: *cleanup
    initial: next
    states:
      next:
        always:
          - { guard: size(context.touched) > 0, target: calling }
          - "#rollout.rolledBack"
      calling:
        invoke:
          src: rollback
          input: { region: "{{ context.touched[0] }}" }
          onDone:
            # 404: the deploy never arrived, so there is nothing to undo.
            - { guard: "event.output.outcome == 'response' && event.output.status in [200, 204, 404]", target: next, actions: untouch }
            - stuck
      stuck:
        invoke:
          src: gate
          id: stuck
          input:
            meta:
              summary: "The rollback of {{ input.service }} in {{ context.touched[0] }} was not confirmed."
              cause: "{{ event.output.outcome == 'response' ? 'HTTP ' + string(event.output.status) : event.output.reason }}"
        on:
          tryAgain: calling
          doneByHand: { target: next, actions: untouch }

  live: { type: final }
  rolledBack:
    invoke: { src: fail, input: { reason: rolled back, detail: "{{ context.problem }}" } }

output:
  regions: "{{ input.regions }}"
