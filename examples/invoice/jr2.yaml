name: invoice

providers:
  # Ollama's address. A hosted provider also takes `secret`, the name of its key.
  local: { api: openai-completions, baseUrl: "http://127.0.0.1:11434/v1", contextWindow: 32000 }

mcp:
  office: { url: "http://127.0.0.1:3001/mcp" }

callers:
  tokens:
    accountant:
      may: { read: [invoice], answer: [invoice], steer: [invoice] }
