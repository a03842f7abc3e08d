secrets:
  - { name: HOOK_SECRET, value: the-hook-secret }

hooks:
  github: { kind: github, secret: HOOK_SECRET }
