name: slack-deploy

secrets:
  - { name: SLACK_SIGNING_SECRET, valueFrom: { env: SLACK_SIGNING_SECRET } }
  - { name: SLACK_BOT_TOKEN, valueFrom: { env: SLACK_BOT_TOKEN } }
  - { name: DEPLOY_TOKEN, valueFrom: { env: DEPLOY_TOKEN } }

callers:
  # An id is the Hook's kind, and the member id from that person's Slack profile.
  people:
    developer-1: { ids: ["slack:U0DEVELOPER1"] }
    approver-1: { ids: ["slack:U0APPROVER1"], groups: [approvers] }
    approver-2: { ids: ["slack:U0APPROVER2"], groups: [approvers] }
  groups:
    approvers:
      answer: [{ workflow: deploy, gates: [approval] }]

hooks:
  slack:
    kind: slack
    secret: SLACK_SIGNING_SECRET
    may: { answer: [deploy] }
    # The whole channel sees the buttons. A click counts only if that person's groups may answer the Gate.
    actAs: person
