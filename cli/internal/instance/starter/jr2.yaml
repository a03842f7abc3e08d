# yaml-language-server: $schema=.jr2/schemas/config.json
name: INSTANCE_NAME

callers:
  tokens:
    # `jr2 caller token approver` prints this token. It may answer one Gate, and nothing else.
    approver:
      may:
        answer: [{ workflow: approval, gates: [review] }]

# Effects and Hooks refer to a secret by its name. Its value goes in .env.
# secrets:
#   - { name: API_TOKEN, valueFrom: { env: API_TOKEN } }
