name: basic

secrets:
  - { name: API_TOKEN, value: the-api-token }
  - { name: HOOK_SECRET, value: the-hook-secret }

callers:
  tokens:
    starter:
      may: { start: [approval] }
    # No test starts idle, so what this Caller sees never changes.
    bystander:
      may: { start: [idle], read: [idle], answer: [idle], cancel: [idle] }

hooks:
  github: { kind: github, secret: HOOK_SECRET }
