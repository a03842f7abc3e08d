name: production-access

vars:
  roles: [orders-db-read, orders-db-write, cluster-admin]
  maxHours: 12
  remindAfter: 15m
  expireAfter: 1h
  channel: C0ACCESS
  slackUrl: https://slack.com
  issuer: https://login.example.com
  tokenUrl: https://login.example.com/oauth2/token
  clientId: jr2-access
  iamUrl: https://iam.internal.example.com
  iamTimeout: 30s

# The private CA of the IAM service.
# caBundle: ca.pem

secrets:
  - { name: SLACK_SIGNING_SECRET, valueFrom: { env: SLACK_SIGNING_SECRET } }
  - { name: SLACK_BOT_TOKEN, valueFrom: { env: SLACK_BOT_TOKEN } }
  - { name: IAM_CLIENT_SECRET, valueFrom: { env: IAM_CLIENT_SECRET } }

callers:
  # The issuer's own groups open nothing. So only an id that is listed below can approve, and nobody counts as two people.
  issuers:
    - { issuer: "{{ vars.issuer }}", audience: jr2, login: true }
  people:
    engineer-1: { ids: ["slack:U0ENGINEER1", "{{ vars.issuer }}:u-101"], groups: [engineers] }
    lead-1: { ids: ["slack:U0LEAD1", "{{ vars.issuer }}:u-201"], groups: [engineers, approvers] }
    lead-2: { ids: ["slack:U0LEAD2", "{{ vars.issuer }}:u-202"], groups: [engineers, approvers] }
    lead-3: { ids: ["slack:U0LEAD3", "{{ vars.issuer }}:u-203"], groups: [engineers, approvers] }
  groups:
    engineers: { read: [access] }
    approvers: { answer: [access], cancel: [access] }

hooks:
  slack:
    kind: slack
    secret: SLACK_SIGNING_SECRET
    may: { answer: [access] }
    # The whole channel sees the buttons. A click counts only if that person's groups may answer the Gate.
    actAs: person
