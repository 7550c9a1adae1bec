// Package chat asks an OpenAI-compatible endpoint: it settles the endpoint's
// dialect, keeps to its limits, and waits out its passing failures.
package chat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	openai "github.com/sashabaranov/go-openai"

	"github.com/injectdetx/injectlabel/pipeline/llm"
)

// Config describes all that is constant in a Client's requests.
type Config struct {
	Model    string
	Endpoint llm.Endpoint
	// System is the system message; it may be empty.
	System string
	// Schema, if not nil, is asked for as structured output.
	Schema      json.RawMessage
	Temperature float64
	// MaxTokens caps a reply; 0 means a default that suits the model.
	MaxTokens int
	ExtraBody json.RawMessage

	// Probe is a harmless user message. It settles the dialect, and tells an
	// item's own failure from the endpoint's.
	Probe string
	// Dialect, if not nil, is what an earlier probe learned.
	Dialect *Dialect
	// Learned, if not nil, is told what a probe learns.
	Learned func(Dialect) error
	// Meter, if not nil, is asked before each request.
	Meter Meter
}

// A Meter accounts for money. Each Reserve that succeeds is followed by one Settle.
type Meter interface {
	Reserve(ctx context.Context, atMost float64) error
	Settle(reserved, spent float64)
}

// Traffic counts what a Client has sent, probes and resent requests included.
type Traffic struct {
	Requests, Throttled int
}

// A Client asks one model under one system message. It is safe for concurrent use.
type Client struct {
	cfg          Config
	address      address
	secrets      []string
	extra        map[string]json.RawMessage
	systemTokens int
	api          *openai.Client
	doer         doer
	limiter      *limiter
	health       health

	wire                atomic.Pointer[wire]
	contextTokens       atomic.Int64
	requests, throttles atomic.Int64
}

// New checks the configuration. It sends nothing.
func New(cfg Config) (*Client, error) {
	at, err := parseAddress(cfg.Endpoint.BaseURL)
	if err != nil {
		return nil, err
	}
	extra, err := parseExtraBody(cfg.ExtraBody)
	if err != nil {
		return nil, err
	}
	if math.IsNaN(cfg.Temperature) || cfg.Temperature < 0 || cfg.Temperature > 2 {
		return nil, fmt.Errorf("temperature %g is not between 0 and 2", cfg.Temperature)
	}
	timeout := 2 * time.Minute
	if at.isLoopback() {
		timeout = 30 * time.Minute // a CPU may take minutes over the guide alone
	}
	cfg.Endpoint.Timeout = cmp.Or(cfg.Endpoint.Timeout, timeout)
	cfg.Endpoint.Patience = cmp.Or(cfg.Endpoint.Patience, 30*time.Second)
	cfg.Endpoint.Concurrency = cmp.Or(cfg.Endpoint.Concurrency, llm.DefaultConcurrency)
	cfg.Probe = cmp.Or(cfg.Probe, "Good morning.")

	c := &Client{
		cfg: cfg, address: at, secrets: secretsOf(cfg.Endpoint, at), extra: extra,
		systemTokens: EstimateTokens(cfg.System), limiter: newLimiter(cfg.Endpoint),
	}
	c.health.turn = make(chan struct{}, 1)
	c.doer = doer{c, newHTTPClient(cfg.Endpoint.Concurrency)}
	library := openai.DefaultConfig(cfg.Endpoint.APIKey)
	library.BaseURL, library.HTTPClient = at.String(), c.doer
	c.api = openai.NewClientWithConfig(library)

	dialect := guessDialect(cfg, at)
	if cfg.Dialect != nil {
		dialect = *cfg.Dialect
	}
	c.wire.Store(c.newWire(dialect))
	return c, nil
}

// Address is a base URL in its one spelling, without any key that it held.
func Address(baseURL string) (string, error) {
	at, err := parseAddress(baseURL)
	return at.String(), err
}

// Close drops idle connections.
func (c *Client) Close() { c.doer.http.CloseIdleConnections() }

// Dialect is what the probe learned, or a guess before that.
func (c *Client) Dialect() Dialect { return c.wire.Load().dialect }

// Traffic reports the requests so far.
func (c *Client) Traffic() Traffic {
	return Traffic{int(c.requests.Load()), int(c.throttles.Load())}
}

// ContextTokens is the context size that the server states, or 0.
func (c *Client) ContextTokens() int { return int(c.contextTokens.Load()) }

// MaxTokens is the cap for a first request.
func (c *Client) MaxTokens() int { return c.capFor(c.Dialect()) }

func (c *Client) capFor(d Dialect) int {
	if d.Reasons {
		return cmp.Or(c.cfg.MaxTokens, defaultReasoningCap)
	}
	return cmp.Or(c.cfg.MaxTokens, defaultCap)
}

// PromptTokens estimates a request's input.
func (c *Client) PromptTokens(user string) int {
	// No tokenizer gives more tokens than bytes, whatever a gateway bills.
	constant := min(c.Dialect().ProbeTokens, len(c.cfg.System)+len(c.cfg.Schema)+len(c.cfg.Probe))
	return cmp.Or(constant, c.systemTokens) + EstimateTokens(user)
}

// CostAtMost bounds a request's price: nothing cached, a token for each byte of
// the item, and a reply that fills the cap.
func (c *Client) CostAtMost(user string, maxTokens int) float64 {
	const framing = 64
	input := max(c.Dialect().ProbeTokens, c.systemTokens*5/4+len(c.cfg.Schema)/3) + len(user) + framing
	return c.cfg.Endpoint.Price.Cost(llm.Usage{Input: input, CacheWrite: input, Output: maxTokens})
}

const (
	// An item is resent this often before the endpoint's health is checked.
	resends = 3
	// Nobody waits longer than this on a server's word: the limit is then a day's.
	longestWait = 2 * time.Minute
)

// Ask sends one user message, and resends it through throttling and passing
// failures. What is wrong with this item alone is an Outcome. An error is the
// context's, the Meter's or a *llm.StopError.
func (c *Client) Ask(ctx context.Context, user string, maxTokens int) (Reply, error) {
	if err := c.Connect(ctx); err != nil {
		return Reply{}, err
	}
	started := time.Now()
	var failures, throttles int
	checked := false
	for {
		w := c.wire.Load()
		e, err := c.send(ctx, w, user, maxTokens, throttles)
		if err != nil {
			return Reply{}, err
		}
		switch e.trouble {
		case noTrouble:
			return c.unlessCut(e, w.dialect, user), nil
		case quotaSpent, badKey:
			return Reply{}, c.stop(e)
		case throttled:
			throttles++
			if e.wait > max(longestWait, c.cfg.Endpoint.Patience) {
				return Reply{}, c.stop(e)
			}
			if throttles < 8 || time.Since(started) < c.cfg.Endpoint.Patience {
				continue
			}
		case transient, unreachable:
			if failures++; failures <= resends {
				if err := sleep(ctx, max(min(e.wait, longestWait), backoff(failures))); err != nil {
					return Reply{}, err
				}
				continue
			}
		}

		// Is it this item, or would a harmless one fail too?
		if !checked {
			recovered, err := c.checkHealth(ctx, time.Now(), e)
			if err != nil {
				return Reply{}, err
			}
			if recovered || c.Dialect().String() != w.dialect.String() {
				started, failures, throttles = time.Now(), 0, 0
				continue
			}
			if checked = true; e.trouble == transient || e.trouble == unreachable || e.trouble == throttled {
				started, throttles = time.Now(), 0
				continue
			}
		}
		if e.trouble == forbidden {
			return Reply{Outcome: Refused, Detail: e.Detail}, nil
		}
		return Reply{Outcome: Failed, Detail: e.Detail}, nil
	}
}

func (c *Client) unlessCut(e exchange, d Dialect, user string) Reply {
	if !c.cfg.Endpoint.TrustContext && !d.FixedUsage && looksCut(e.Usage.Input, c.cfg.System, user) {
		e.Outcome, e.Detail = TooLong, fmt.Sprintf("the server counted only %d prompt tokens, so it truncated the prompt to its context", e.Usage.Input)
	}
	return e.Reply
}

// send makes one request within the limits and the budget.
func (c *Client) send(ctx context.Context, w *wire, user string, maxTokens, throttles int) (exchange, error) {
	var reserved, spent float64
	if meter := c.cfg.Meter; meter != nil {
		reserved = c.CostAtMost(user, maxTokens)
		if err := meter.Reserve(ctx, reserved); err != nil {
			return exchange{}, err
		}
		defer func() { meter.Settle(reserved, spent) }()
	}
	tokens := 0
	if c.cfg.Endpoint.TPM > 0 {
		tokens = c.PromptTokens(user) + maxTokens // providers charge the cap on arrival
	}
	sent, err := c.limiter.acquire(ctx, tokens)
	if err != nil {
		return exchange{}, err
	}
	c.requests.Add(1)
	e := c.roundTrip(ctx, w, user, maxTokens)
	if e.trouble == throttled {
		c.throttles.Add(1)
		if !e.hinted {
			e.wait = backoff(throttles + 1)
		}
		c.limiter.throttle(sent, time.Now(), min(max(e.wait, time.Duration(throttles)*10*time.Millisecond), max(longestWait, c.cfg.Endpoint.Patience)))
		return e, nil
	}
	c.limiter.release()

	switch {
	case e.Usage.Input+e.Usage.Output > 0:
		spent = c.cfg.Endpoint.Price.Cost(e.Usage)
	case e.status == 200, e.status == 0 && e.trouble == transient:
		spent = reserved // it may have been billed, and we cannot know for what
	}
	if e.trouble != noTrouble && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return e, ctx.Err()
	}
	return e, nil
}

func backoff(failures int) time.Duration {
	longest := min(250*time.Millisecond<<min(failures-1, 8), 8*time.Second)
	return longest*3/4 + rand.N(longest/4)
}

func sleep(ctx context.Context, wait time.Duration) error {
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
