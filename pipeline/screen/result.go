package screen

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A Match is one place where a rule applies. Start and End count UTF-16 code
// units, as JavaScript's string indices do; End is exclusive.
type Match struct {
	Rule     string `json:"rule"`
	Category string `json:"category"`
	Severity string `json:"severity"`
	Start    int    `json:"start"`
	End      int    `json:"end"`

	order int // of the rule in its rulebook
}

// A Result is the screen's opinion of one text.
type Result struct {
	Verdict string `json:"verdict"`
	// Matches is never nil. It is sorted by start, end and the order of the rules.
	Matches []Match `json:"matches"`
}

// RuleIDs lists the rules that matched, once each, in order of first match.
func (r Result) RuleIDs() []string {
	var ids []string
	for _, m := range r.Matches {
		if !slices.Contains(ids, m.Rule) {
			ids = append(ids, m.Rule)
		}
	}
	return ids
}

// CategoryCounts counts the matches of each category that has any.
func (r Result) CategoryCounts() map[string]int {
	counts := map[string]int{}
	for _, m := range r.Matches {
		counts[m.Category]++
	}
	return counts
}

// Sanitize returns the scanned text with each run of touching matches replaced
// by "[removed: CATEGORY]". The copy is not scanned again and need not be safe.
func (r Result) Sanitize(text string) string {
	if len(r.Matches) == 0 {
		return text
	}
	position := 0
	// upTo consumes the text before a position. It never splits a surrogate pair.
	upTo := func(target int) (passed string) {
		size := 0
		for position < target && size < len(text) {
			char, width := utf8.DecodeRuneInString(text[size:])
			position, size = position+utf16.RuneLen(char), size+width
		}
		passed, text = text[:size], text[size:]
		return passed
	}
	var out strings.Builder
	out.Grow(len(text))
	for rest := r.Matches; len(rest) > 0; {
		size, end := 1, rest[0].End
		for ; size < len(rest) && rest[size].Start <= end; size++ {
			end = max(end, rest[size].End)
		}
		out.WriteString(upTo(rest[0].Start))
		out.WriteString("[removed: " + slices.MinFunc(rest[:size], graver).Category + "]")
		upTo(end)
		rest = rest[size:]
	}
	out.WriteString(text)
	return out.String()
}

// graver orders by severity, then length, then place in the rulebook.
func graver(a, b Match) int {
	rank := func(m Match) int { return slices.Index([]string{Malicious, Suspicious}, m.Severity) }
	return cmp.Or(rank(a)-rank(b), (b.End-b.Start)-(a.End-a.Start), a.order-b.order)
}
