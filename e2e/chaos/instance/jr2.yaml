name: chaos

secrets:
  - { name: HOOK_SECRET, valueFrom: { env: HOOK_SECRET } }
  - { name: GIT_TOKEN, valueFrom: { env: GIT_TOKEN } }

callers:
  tokens:
    operator:
      may: { start: all, read: all, cancel: all }
    approver:
      may:
        answer: [tally, { workflow: race, gates: [review] }]
    # Its scope is for another Gate of the same Workflow.
    bystander:
      may:
        answer: [{ workflow: race, gates: [appeal] }]

hooks:
  insider: { kind: github, secret: HOOK_SECRET, may: { answer: [tally, calls, intake] } }
  # Its signature is good, and its scope is for another Workflow.
  outsider: { kind: github, secret: HOOK_SECRET, may: { answer: [race] } }

schedules:
  tick: { workflow: tick, cron: "* * * * * *" }

providers:
  local: { api: openai-completions, baseUrl: "http://model.invalid/v1" }

git:
  credentials:
    - { match: git.invalid, token: GIT_TOKEN, push: { token: GIT_TOKEN }, committer: { name: jr2, email: jr2@example.com } }
