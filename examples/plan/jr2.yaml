name: plan

providers:
  # Ollama's address. A hosted provider also takes `secret`, the name of its key.
  local: { api: openai-completions, baseUrl: "http://127.0.0.1:11434/v1", contextWindow: 32000 }

callers:
  tokens:
    # It may start this one Chart, and no plan of its own.
    on-call:
      may: { start: [plan/restart], read: [plan/restart] }

schedules:
  weekly: { workflow: plan/restart, cron: "30 2 * * sun", timezone: Europe/Berlin, input: { service: search } }
