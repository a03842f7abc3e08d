name: sandbox

vars:
  repository: http://git.invalid/app.git

secrets:
  - { name: MODEL_KEY, valueFrom: { env: MODEL_KEY } }
  - { name: GIT_TOKEN, valueFrom: { env: GIT_TOKEN } }
  - { name: DEPLOY_TOKEN, valueFrom: { env: DEPLOY_TOKEN } }
  - { name: HELD_TOKEN, valueFrom: { env: HELD_TOKEN }, hosts: [api.invalid] }

providers:
  local: { api: openai-completions, baseUrl: "http://model.invalid/v1", secret: MODEL_KEY }

git:
  credentials:
    - { match: git.invalid, token: GIT_TOKEN, push: { token: GIT_TOKEN }, committer: { name: jr2, email: jr2@example.com } }

sandbox:
  resources: { limits: { disk: 64Mi } }
