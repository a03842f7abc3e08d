name: rollout

# What the environments share, and values for a deploy service on your own machine.
vars:
  deployUrl: http://127.0.0.1:9009
  regions: [local-1, local-2]
  # The backoff. A region that is not healthy after the last pause has failed.
  pauses: [5s, 10s, 20s, 40s, 80s, 160s, 5m, 5m]

secrets:
  - { name: DEPLOY_TOKEN, valueFrom: { env: DEPLOY_TOKEN } }

callers:
  tokens:
    ci:
      may: { start: [rollout], read: [rollout] }
    on-call:
      may: { read: [rollout], answer: [rollout], cancel: [rollout] }
