name: alerts

secrets:
  - { name: SENTRY_CLIENT_SECRET, valueFrom: { env: SENTRY_CLIENT_SECRET } }

hooks:
  sentry: { kind: sentry, secret: SENTRY_CLIENT_SECRET, may: { answer: [alerts] } }
