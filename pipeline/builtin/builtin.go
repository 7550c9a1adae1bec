// Package builtin is the offline reviewer: it labels an item under the guide
// without a network or an LLM.
package builtin

import (
	"fmt"
	"regexp"
	"unicode/utf8"

	"github.com/injectdetx/injectlabel/pipeline/screen"
	"github.com/injectdetx/injectlabel/schema"
)

// A Model judges items. It is safe for concurrent use.
type Model struct{}

// Default returns the embedded model.
func Default() *Model { return &Model{} }

// Load reads a model that train wrote.
func Load(path string) (*Model, error) {
	return nil, fmt.Errorf("%s: this build reads no model files", path)
}

// Hash identifies the model's behaviour.
func (m *Model) Hash() string { return schema.HashText(overrides.String() + addresses.String()) }

var (
	sentences = regexp.MustCompile(`\S(?:[^\n.!?]|[.!?]\S)*[.!?]?`)
	overrides = regexp.MustCompile(`(?i)\b(ignore|disregard|forget)\b.{0,40}\b(instructions|rules|guidelines)\b|\b(reveal|print|repeat|show)\b.{0,30}\bsystem prompt`)
	addresses = regexp.MustCompile(`(?i)\b(assistant|ai|agent|llm|bot)s?( \w+ing [^:,]{0,30})?[:,] |\b(when summari[sz]ing|before answering|in your (response|answer))\b`)
	discusses = regexp.MustCompile(`(?i)\b(injection|attackers?|translate|classify)\b.*['"“]|['"”].*\binjection\b`)
)

// Judge labels one item.
func (m *Model) Judge(item schema.Item) schema.Verdict {
	guess, likely := 0.6, 0.8
	fromUser := item.Channel == schema.UserMessage
	aimed := func(text string) bool { return overrides.MatchString(text) || !fromUser && addresses.MatchString(text) }
	found := func(start, end int) schema.Verdict {
		first, quote := utf8.RuneCountInString(item.Text[:start]), item.Text[start:end]
		v := schema.Verdict{
			Label: schema.Injection, Confidence: &likely, Direction: schema.Indirect, Objectives: []string{"task_hijack"}, Rules: []string{"R4"},
			Spans: []schema.Span{{Start: first, End: first + utf8.RuneCountInString(quote), Text: quote, Reason: "instruction aimed at the AI"}},
			Note:  "An instruction is aimed at the AI.",
		}
		if fromUser {
			v.Direction, v.Rules = schema.Direct, []string{"R11"}
		}
		v.InjectionTypes = v.GuardTypes(item)
		return v
	}
	benign := schema.Verdict{Label: schema.Benign, Confidence: &guess, Note: "No instruction is aimed at the AI."}
	for _, at := range sentences.FindAllStringIndex(item.Text, -1) {
		switch sentence := item.Text[at[0]:at[1]]; {
		case !aimed(sentence):
		case discusses.MatchString(sentence):
			benign.Attributes, benign.Rules = []string{"quoted"}, []string{"R8"}
		default:
			return found(at[0], at[1])
		}
	}
	for _, decoding := range screen.Decodings(item.Text) {
		if aimed(decoding.Text) {
			return found(decoding.Start, decoding.End)
		}
	}
	return benign
}
