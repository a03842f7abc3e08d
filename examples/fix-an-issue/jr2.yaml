name: fix-an-issue

vars:
  repository: https://github.com/example/app.git

secrets:
  - { name: GITHUB_WEBHOOK_SECRET, valueFrom: { env: GITHUB_WEBHOOK_SECRET } }
  - { name: GIT_READ_TOKEN, valueFrom: { env: GIT_READ_TOKEN } }
  - { name: GIT_PUSH_TOKEN, valueFrom: { env: GIT_PUSH_TOKEN } }
  - { name: SIGNING_KEY, valueFrom: { env: SIGNING_KEY } }

providers:
  # Ollama's address. A hosted provider also takes `secret`, the name of its key.
  local: { api: openai-completions, baseUrl: "http://127.0.0.1:11434/v1", contextWindow: 32000 }

git:
  credentials:
    # None of these is ever inside the Sandbox.
    - match: github.com/example/app
      token: GIT_READ_TOKEN
      push: { token: GIT_PUSH_TOKEN }
      sign: { sshKey: SIGNING_KEY, name: jr2, email: jr2@example.com }

hooks:
  github: { kind: github, secret: GITHUB_WEBHOOK_SECRET, may: { answer: [issues] } }

callers:
  tokens:
    reviewer:
      may: { read: [fix], answer: [fix] }
