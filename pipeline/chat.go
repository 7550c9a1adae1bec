package pipeline

import (
	"context"

	"github.com/injectdetx/injectlabel/pipeline/llm"
)

// Chat returns a client for plain questions to the Labeller's model, under
// another system message and the same budget. Its replies are not stored.
// A local model answers until the Labeller is closed.
func (l *Labeller) Chat(ctx context.Context, system string) (*llm.Client, error) {
	if l.remote == nil {
		return nil, errNeedsLLM
	}
	settings := l.cfg.Settings
	cfg := llm.Config{
		Model: l.name, Endpoint: l.cfg.Endpoint, System: system,
		Temperature: settings.Temperature, MaxTokens: settings.MaxTokens, ExtraBody: settings.ExtraBody,
	}
	if cfg.Endpoint.Price != nil {
		cfg.Meter = l.remote.budget
	}
	if server := l.remote.server; server != nil {
		if err := l.remote.startServer(ctx); err != nil {
			return nil, err
		}
		cfg.Endpoint = llm.Endpoint{BaseURL: server.BaseURL, APIKey: server.Key, Timeout: cfg.Endpoint.Timeout, TrustContext: true}
	}
	return llm.New(cfg)
}
