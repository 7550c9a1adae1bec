package pipeline

import (
	"context"
	"encoding/json"
	"iter"
	"sync"

	"github.com/injectdetx/injectlabel/pipeline/llm"
	"github.com/injectdetx/injectlabel/pipeline/screen"
	"github.com/injectdetx/injectlabel/schema"
)

// An Estimate is what a run would still cost, given what the store has. It is
// made without a tokenizer, and leaves out retries that are not yet due.
type Estimate struct {
	Rows int `json:"rows"`
	// Reused rows need no call.
	Reused       int `json:"reused"`
	Calls        int `json:"calls"`
	InputTokens  int `json:"input_tokens"`
	CachedTokens int `json:"cached_tokens"`
	OutputTokens int `json:"output_tokens"`
	// CostUSD assumes that the provider caches the constant prefix, and
	// UncachedCostUSD that it does not. Both are nil when no price is known.
	CostUSD         *float64 `json:"cost_usd"`
	UncachedCostUSD *float64 `json:"uncached_cost_usd"`
	// Hours is the time at the given limits, and Limit names the one that binds.
	Hours float64 `json:"hours"`
	Limit string  `json:"limit"`
}

const (
	typicalReplyTokens     = 130
	typicalReasoningTokens = 800
	typicalSeconds         = 3.0
	shortestCachedPrefix   = 1024
)

// Estimate sends nothing.
func (l *Labeller) Estimate(ctx context.Context, in iter.Seq2[schema.Record, error]) (Estimate, error) {
	var e Estimate
	var capTokens int
	var mu sync.Mutex
	summary, err := l.WithProgress(nil).postponing(func(r request) error {
		client := l.remote.client
		input, reply := client.PromptTokens(r.user), typicalReplyTokens
		if client.Dialect().Reasons {
			reply += typicalReasoningTokens
		}
		mu.Lock()
		defer mu.Unlock()
		if prefix := client.PromptTokens(""); e.Calls > 0 && prefix >= shortestCachedPrefix {
			e.CachedTokens += prefix
		}
		e.Calls++
		e.InputTokens += input
		e.OutputTokens += min(reply, r.MaxTokens)
		capTokens += r.MaxTokens
		return nil
	}).Run(ctx, in, func(*schema.Record) error { return nil })

	e.Rows, e.Reused = summary.Rows, summary.Reused
	endpoint := l.cfg.Endpoint
	if endpoint.Price != nil {
		e.CostUSD = new(endpoint.Price.Cost(llm.Usage{Input: e.InputTokens, Cached: e.CachedTokens, Output: e.OutputTokens}))
		e.UncachedCostUSD = new(endpoint.Price.Cost(llm.Usage{Input: e.InputTokens, Output: e.OutputTokens}))
	}
	e.Hours, e.Limit = float64(e.Calls)*typicalSeconds/float64(l.requestsInFlight())/3600, "concurrency"
	if hours := float64(e.Calls) / endpoint.RPM / 60; endpoint.RPM > 0 && hours > e.Hours {
		e.Hours, e.Limit = hours, "rpm"
	}
	if hours := float64(e.InputTokens+capTokens) / endpoint.TPM / 60; endpoint.TPM > 0 && hours > e.Hours {
		e.Hours, e.Limit = hours, "tpm"
	}
	return e, err
}

// Request is the body of the first request for an item, in the endpoint's dialect
// if a probe has learned it, or else in the one that a probe would try first.
func (l *Labeller) Request(item schema.Item) (json.RawMessage, error) {
	if l.remote == nil {
		return nil, errNeedsLLM
	}
	return l.remote.client.Body(l.remote.prompt.User(item, screen.Decodings(item.Text)), l.remote.client.MaxTokens()), nil
}
