name: chaos

secrets:
  - { name: HOOK_SECRET, valueFrom: { env: HOOK_SECRET } }
  - { name: GIT_TOKEN, valueFrom: { env: GIT_TOKEN } }
  - { name: SIGNING_KEY, valueFrom: { env: SIGNING_KEY } }
  - { name: DEPLOY_TOKEN, valueFrom: { env: DEPLOY_TOKEN } }

callers:
  tokens:
    operator:
      may: { start: all, read: all, cancel: all }
    approver:
      may:
        answer: [tally, { workflow: race, gates: [review] }]
    # Its scope is for another Gate of the same Workflow.
    bystander:
      may:
        answer: [{ workflow: race, gates: [appeal] }]

hooks:
  insider: { kind: github, secret: HOOK_SECRET, may: { answer: [tally, calls, intake] } }
  # Its signature is good, and its scope is for another Workflow.
  outsider: { kind: github, secret: HOOK_SECRET, may: { answer: [race] } }

schedules:
  tick: { workflow: tick, cron: "* * * * * *" }

providers:
  local: { api: openai-completions, baseUrl: "http://model.invalid/v1" }

git:
  credentials:
    - { match: git.invalid, token: GIT_TOKEN, push: { token: GIT_TOKEN }, sign: { sshKey: SIGNING_KEY, name: jr2, email: jr2@example.com } }

mcp:
  desk: { url: "http://target.invalid/mcp" }
  # A stdio server whose one tool adds a line to the file of coding.
  lines:
    command: sh
    args:
      - -c
      - |
        while read -r message; do
          case $message in
            *'"initialize"'*) result='{"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}' ;;
            *'"tools/list"'*) result='{"tools": [{"name": "add", "inputSchema": {"type": "object"}}]}' ;;
            *'"tools/call"'*) echo stdio >>/work/app/story/lines; sleep 0.4; result='{"content": []}' ;;
            *) continue ;;
          esac
          id=${message#*'"id":'}
          printf '{"jsonrpc": "2.0", "id": %s, "result": %s}\n' "${id%%,*}" "$result"
        done
