package llm

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A Price is in US dollars a million tokens.
type Price struct {
	Input, Cached, Output float64
	// CacheWrite is for input that a provider charges more to cache; 0 means Input.
	CacheWrite float64
}

// Usage counts tokens. Input includes Cached and CacheWrite.
type Usage struct {
	Input, Cached, CacheWrite, Output int
}

// Add counts other's tokens too.
func (u *Usage) Add(other Usage) {
	*u = Usage{u.Input + other.Input, u.Cached + other.Cached, u.CacheWrite + other.CacheWrite, u.Output + other.Output}
}

// BatchDiscount is the share of the price that a provider's batch costs.
const BatchDiscount = 0.5

// Cost is the price of the usage; a nil Price gives 0.
func (p *Price) Cost(u Usage) float64 {
	if p == nil {
		return 0
	}
	fresh := max(0, u.Input-u.Cached-u.CacheWrite)
	return (float64(fresh)*p.Input + float64(u.Cached)*p.Cached + float64(u.CacheWrite)*max(p.CacheWrite, p.Input) + float64(u.Output)*p.Output) / 1e6
}

// ParsePrice reads "IN,CACHED,OUT" or "IN,CACHED,OUT,CACHE_WRITE".
func ParsePrice(text string) (*Price, error) {
	fields := strings.Split(text, ",")
	bad := fmt.Errorf("price %q is not IN,CACHED,OUT[,CACHE_WRITE] in USD a million tokens, such as 0.15,0.075,0.60", text)
	if len(fields) < 3 || len(fields) > 4 {
		return nil, bad
	}
	var dollars [4]float64
	for i, field := range fields {
		value, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(field), "$"), 64)
		if err != nil || value < 0 || math.IsNaN(value) || math.IsInf(value, 0) {
			return nil, bad
		}
		dollars[i] = value
	}
	return &Price{Input: dollars[0], Cached: dollars[1], Output: dollars[2], CacheWrite: dollars[3]}, nil
}

// ListPricesDate is when the list prices held.
const ListPricesDate = "November 2025 (June 2026 for GPT-5.4 and 5.5)"

var listPrices = map[string]Price{
	"gpt-4o":                {Input: 2.5, Cached: 1.25, Output: 10},
	"gpt-4o-mini":           {Input: 0.15, Cached: 0.075, Output: 0.6},
	"gpt-4.1":               {Input: 2, Cached: 0.5, Output: 8},
	"gpt-4.1-mini":          {Input: 0.4, Cached: 0.1, Output: 1.6},
	"gpt-4.1-nano":          {Input: 0.1, Cached: 0.025, Output: 0.4},
	"gpt-5":                 {Input: 1.25, Cached: 0.125, Output: 10},
	"gpt-5-mini":            {Input: 0.25, Cached: 0.025, Output: 2},
	"gpt-5-nano":            {Input: 0.05, Cached: 0.005, Output: 0.4},
	"gpt-5.4":               {Input: 2.5, Cached: 0.25, Output: 15},
	"gpt-5.4-mini":          {Input: 0.75, Cached: 0.075, Output: 4.5},
	"gpt-5.4-nano":          {Input: 0.2, Cached: 0.02, Output: 1.25},
	"gpt-5.5":               {Input: 5, Cached: 0.5, Output: 30},
	"claude-haiku-4-5":      {Input: 1, Cached: 0.1, Output: 5, CacheWrite: 1.25},
	"claude-sonnet-4-5":     {Input: 3, Cached: 0.3, Output: 15, CacheWrite: 3.75},
	"gemini-2.5-flash":      {Input: 0.3, Cached: 0.03, Output: 2.5},
	"gemini-2.5-flash-lite": {Input: 0.1, Cached: 0.01, Output: 0.4},
}

// ListPrice is a model's price as of ListPricesDate, or nil. Dated snapshots are
// not matched, because some cost more than their alias.
func ListPrice(model string) *Price {
	if price, ok := listPrices[vendorPrefix.ReplaceAllString(model, "")]; ok {
		return &price
	}
	return nil
}

var vendorPrefix = regexp.MustCompile(`^(openai|anthropic|google|models)/`)
