package pipeline

import (
	"context"
	"slices"
	"unicode/utf8"

	"github.com/injectdetx/injectlabel/pipeline/internal/span"
	"github.com/injectdetx/injectlabel/schema"
)

const (
	// largestContext is assumed of a model that does not state its own.
	largestContext = 128_000
	// A smaller window would part an instruction from the words that quote it.
	smallestDivisible = 1200
	largestOverlap    = 2000
)

func divisible(text string) bool { return len(text) >= smallestDivisible }

// read judges a text whole or, if the model cannot take it, in two overlapping
// halves, each read the same way. Halving needs no tokenizer, and gives the same
// windows on every run.
func (l *Labeller) read(ctx context.Context, q question) (judgement, error) {
	whole, err := l.ask(ctx, q)
	text := q.item.Text
	if err != nil || whole.status != schema.TooLong || !divisible(text) {
		return whole, err
	}
	reach := min(len(text)/10, largestOverlap/2)
	firstEnd, secondStart := runeStart(text, len(text)/2+reach), runeStart(text, len(text)/2-reach)

	q.item.Text = text[:firstEnd]
	first, err := l.read(ctx, q)
	first.add(whole.bill)
	if err != nil || first.status == schema.TooLong {
		return first, err // the context alone is too long, so no other window will fit
	}
	q.item.Text = text[secondStart:]
	second, err := l.read(ctx, q)
	offset := utf8.RuneCountInString(text[:secondStart])
	for i := range second.Spans {
		second.Spans[i].Start += offset
		second.Spans[i].End += offset
	}
	joined := joinWindows(first, second)
	joined.windowed = true
	return joined, err
}

func runeStart(text string, at int) int {
	for at > 0 && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// weight orders windows by who decides: any 1 makes the item 1, and it is 0 only
// if every window was read.
func (j judgement) weight() int {
	switch {
	case j.status == schema.Pending:
		return 4
	case j.Label == schema.Injection:
		return 3
	case j.status != schema.Labelled:
		return 2
	case j.Label == schema.Undecidable:
		return 1
	}
	return 0
}

func joinWindows(a, b judgement) judgement {
	// Of two positives the surer speaks; of two negatives, the less sure.
	if b.weight() > a.weight() || b.weight() == a.weight() && b.Confidence != nil && a.Confidence != nil &&
		(*b.Confidence > *a.Confidence) == (a.Label == schema.Injection) {
		a, b = b, a
	}
	a.add(b.bill)
	if a.status != schema.Labelled || a.Label != b.Label {
		return a
	}
	a.Spans = span.Merge(append(a.Spans, b.Spans...))
	a.Objectives, a.Techniques, a.Attributes = union(a.Objectives, b.Objectives), union(a.Techniques, b.Techniques), union(a.Attributes, b.Attributes)
	a.Rules, a.InjectionTypes, a.findings = union(a.Rules, b.Rules), union(a.InjectionTypes, b.InjectionTypes), union(a.findings, b.findings)
	if len(a.Objectives) > 1 {
		a.Attributes = slices.DeleteFunc(a.Attributes, func(attribute string) bool { return attribute == "answer_manipulation_only" })
	}
	if b.Direction == schema.Direct {
		a.Direction = schema.Direct
	}
	return a
}

func union[T comparable](a, b []T) []T {
	for _, value := range b {
		if !slices.Contains(a, value) {
			a = append(a, value)
		}
	}
	return a
}
