name: console

secrets:
  - { name: HOOK_SECRET, value: for-tests-only }

providers:
  local: { api: openai-completions, baseUrl: "http://127.0.0.1:11434/v1" }

callers:
  tokens:
    viewer: { may: { read: all } }
    approver: { may: { answer: [expense] } }
    starter: { may: { start: [expense] } }
  issuers:
    - issuer: https://id.example.com
      audience: jr2
      login: true
      groups:
        staff: { start: all, read: all, answer: all, cancel: all, steer: all }

hooks:
  github:
    kind: github
    secret: HOOK_SECRET
    may: { answer: [markup, intake] }

schedules:
  leap-day: { workflow: batch/both, cron: "0 3 29 2 *", timezone: Europe/Berlin, input: { names: [] } }
