package chat

import (
	"regexp"
	"strings"
)

// A Dialect is what an endpoint was found to take. Stores hold it as JSON.
type Dialect struct {
	// CapField is "max_tokens" or "max_completion_tokens".
	CapField    string `json:"cap_field"`
	Temperature bool   `json:"temperature"`
	// Output is "json_schema", "json_object" or "plain".
	Output          string `json:"output"`
	CacheKey        bool   `json:"cache_key"`
	CacheBreakpoint bool   `json:"cache_breakpoint"`
	// AddV1 is for a base URL that was given without its /v1.
	AddV1 bool `json:"add_v1,omitempty"`
	// Reasons is true of a model that spends tokens on thinking.
	Reasons  bool `json:"reasons,omitempty"`
	LlamaCPP bool `json:"llama_cpp,omitempty"`
	// ProbeTokens is the endpoint's count for the probe, or 0 if its counts mean nothing.
	ProbeTokens int `json:"probe_tokens,omitempty"`
	// FixedUsage is true of an endpoint that reports one count whatever it is sent.
	FixedUsage bool `json:"fixed_usage,omitempty"`
}

const (
	maxTokensField      = "max_tokens"
	maxCompletionField  = "max_completion_tokens"
	outputSchema        = "json_schema"
	outputObject        = "json_object"
	outputPlain         = "plain"
	defaultCap          = 700
	defaultReasoningCap = 6000
)

// String lists the fields that are sent.
func (d Dialect) String() string {
	fields := []string{d.CapField}
	for _, optional := range []struct {
		name string
		sent bool
	}{{"temperature", d.Temperature}, {d.Output, true}, {"prompt_cache_key", d.CacheKey}, {"prompt_cache_breakpoint", d.CacheBreakpoint}} {
		if optional.sent {
			fields = append(fields, optional.name)
		}
	}
	return strings.Join(fields, ", ")
}

var (
	openAIReasoner = regexp.MustCompile(`(^|/)(o[1-9]($|-(mini|pro|preview|20))|gpt-([5-9]|[1-9]\d)($|[.-]))`)
	// From GPT-5.6 a shared prefix is cached only at an explicit breakpoint.
	needsBreakpoint = regexp.MustCompile(`(^|/)gpt-(5\.([6-9]|[1-9]\d)|[6-9])`)
)

// guessDialect is where the probe starts, and what an exported batch has to go on.
func guessDialect(cfg Config, at address) Dialect {
	d := Dialect{CapField: maxTokensField, Output: outputSchema, Reasons: openAIReasoner.MatchString(cfg.Model)}
	d.Temperature = !d.Reasons
	if d.Reasons || at.isHost("openai.com") {
		d.CapField = maxCompletionField
	}
	if cfg.Schema == nil {
		d.Output = outputPlain
	}
	d.CacheKey = cfg.System != ""
	d.CacheBreakpoint = d.CacheKey && needsBreakpoint.MatchString(cfg.Model)
	return d
}

// without gives up the field that a rejection blames, or else the most doubtful
// one left. It reports false when there is nothing to give up.
func (d Dialect) without(rejection exchange, swappedCap bool) (Dialect, bool) {
	blame := strings.ToLower(rejection.param)
	if blame == "" || strings.HasPrefix(blame, "messages") {
		blame = strings.ToLower(rejection.Detail)
	}
	blames := func(field string) bool { return strings.Contains(blame, field) }
	switch {
	case blames(d.CapField) && !swappedCap:
		if d.CapField == maxTokensField {
			d.CapField = maxCompletionField
		} else {
			d.CapField = maxTokensField
		}
	case blames("temperature") && d.Temperature:
		d.Temperature = false
	case (blames("response_format") || blames("json")) && d.Output != outputPlain:
		d.Output = d.looserOutput()
	case d.CacheBreakpoint && !blames("prompt_cache_key"):
		d.CacheBreakpoint = false
	case d.CacheKey:
		d.CacheKey = false
	case d.Output != outputPlain:
		d.Output = d.looserOutput()
	default:
		return d, false
	}
	return d, true
}

func (d Dialect) looserOutput() string {
	if d.Output == outputSchema {
		return outputObject
	}
	return outputPlain
}
