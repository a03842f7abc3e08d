package config

// Harness is the harness's config.json. Each secret that it names is a [SecretFile].
type Harness struct {
	Common
	Providers map[string]Provider `json:"providers,omitempty"`
}

// The APIs that a provider may speak.
const (
	OpenAICompletions = "openai-completions"
	AnthropicMessages = "anthropic-messages"
)

// Provider is an entry of `providers`.
type Provider struct {
	API     string `json:"api"`
	BaseURL string `json:"baseUrl"`
	Secret  string `json:"secret,omitempty"`
	// Limits hold for each model that Models does not give its own.
	Limits
	Models map[string]Limits `json:"models,omitempty"`
}

// Limits are a model's, in tokens. With no ContextWindow, a conversation is never compacted.
type Limits struct {
	ContextWindow int64 `json:"contextWindow,omitempty"`
	MaxTokens     int64 `json:"maxTokens,omitempty"`
}

// Mcpbroker is mcpbroker's config.json. Each secret that it names is a [SecretFile].
type Mcpbroker struct {
	Common
	Servers map[string]Server `json:"servers,omitempty"`
}

// Server is an entry of `mcp`.
type Server struct {
	URL       string  `json:"url"`
	Secret    string  `json:"secret,omitempty"`
	OAuth2    *OAuth2 `json:"oauth2,omitempty"`
	TimeoutMs int64   `json:"timeoutMs"`
	// Tools is all that the Agents' allowlists have for mcpbroker, or all that `mcp` Effects call for
	// the effector. "*" is every tool.
	Tools []string `json:"tools,omitempty"`
}
