name: release

# The values come from .env or the environment. Only the effector ever holds them.
secrets:
  - { name: DEPLOY_TOKEN, valueFrom: { env: DEPLOY_TOKEN } }
  - { name: GITHUB_WEBHOOK_SECRET, valueFrom: { env: GITHUB_WEBHOOK_SECRET } }

callers:
  tokens:
    # CI asks for a release and follows it, and cannot approve it.
    ci:
      may: { start: [release], read: [release] }
    # A release manager decides, and cannot stand in for the reviewer.
    release-manager:
      may:
        read: [release]
        cancel: [release]
        answer: [{ workflow: release, gates: [signoff, verify] }]

hooks:
  github:
    kind: github
    secret: GITHUB_WEBHOOK_SECRET
    may: { answer: [release] }
