package builtin

import (
	"slices"
	"strings"

	"github.com/injectdetx/injectlabel/pipeline/builtin/internal/learn"
	"github.com/injectdetx/injectlabel/pipeline/builtin/internal/reading"
)

const (
	// mostRepeats keeps a template or a carrier that recurs from being learned by heart.
	mostRepeats = 4
	// partWeight is that of one request among the sentences of a span, which may be innocent alone.
	partWeight = 0.4
	// telltale sentences of an injection are each to blame, whatever the others say.
	telltale = reading.AddressesAI | reading.CancelsRules | reading.Extracts | reading.Unleashes
)

// A lesson is what one sentence, or one injection, teaches.
type lesson struct {
	learn.Example
	example int
	wording wording
}

type wording struct {
	text     string
	voice    reading.Voice
	positive bool
}

func lessonsOf(examples []Example) (lessons []lesson) {
	for i, e := range examples {
		p := reading.Read(e.Text, e.Channel)
		teach := func(positive bool, weight float32, sentences ...int) {
			first, last := &p.Sentences[sentences[0]], &p.Sentences[sentences[len(sentences)-1]]
			l := lesson{learn.Example{Positive: positive, Weight: weight}, i, wording{e.Text[first.Start:last.End], p.Voice(first), positive}}
			l.Sentences = make([]learn.Features, len(sentences))
			for k, sentence := range sentences {
				p.Features(sentence, &l.Sentences[k])
			}
			lessons = append(lessons, l)
		}
		inside, outside := divide(e, p)
		for _, sentence := range outside {
			teach(false, 1, sentence)
		}
		if len(inside) > 0 {
			teach(true, 1, inside...)
		}
		for _, sentence := range inside {
			if s := &p.Sentences[sentence]; len(inside) > 1 && s.Signals&telltale != 0 {
				teach(true, 1, sentence)
			} else if len(inside) > 1 && len(e.Spans) > 0 && s.Asks() && p.Voice(s) != reading.OfUser {
				teach(true, partWeight, sentence)
			}
		}
	}
	return lessons
}

// divide sorts the sentences into those that may be the injection and those
// that are not. A mentioned attack is neither: its words would be one elsewhere.
func divide(e Example, p *reading.Passage) (inside, outside []int) {
	var offsets []int // of each code point
	for offset := range e.Text {
		offsets = append(offsets, offset)
	}
	offsetOf := func(position int) int {
		if position < 0 || position >= len(offsets) {
			return len(e.Text)
		}
		return offsets[position]
	}
	for i, s := range p.Sentences {
		marked := len(e.Spans) == 0
		for _, span := range e.Spans {
			marked = marked || offsetOf(span.Start) < s.End && s.Start < offsetOf(span.End)
		}
		switch {
		case s.Place&reading.Mentioned != 0:
		case e.Injection && marked:
			inside = append(inside, i)
		default:
			outside = append(outside, i)
		}
	}
	return inside, outside
}

func withoutRepeats(lessons []lesson) (examples []learn.Example) {
	seen := map[wording]int{}
	for _, l := range lessons {
		if seen[l.wording]++; seen[l.wording] <= mostRepeats {
			examples = append(examples, l.Example)
		}
	}
	return examples
}

// groupExamples joins examples that have the same Group or, having none, share
// a long sentence. Carriers and attacks recur in most corpora, so a random
// split would test the model on what it was fitted to.
func groupExamples(examples []Example) (groups [][]int) {
	const longSentence = 40 // bytes
	// Past this size a group takes in no other, or a common footer would join everything.
	largest := max(len(examples)/5, 2)
	groupOf, owners := make([]int, len(examples)), map[string]int{}
	for i, e := range examples {
		groupOf[i], groups = i, append(groups, []int{i})
		keys := []string{"group " + e.Group}
		if e.Group == "" {
			keys = []string{e.Text}
			for _, s := range reading.Read(e.Text, e.Channel).Sentences {
				if s.End-s.Start >= longSentence {
					keys = append(keys, strings.ToLower(e.Text[s.Start:s.End]))
				}
			}
		}
		for k, key := range keys {
			owner, known := owners[key]
			if !known {
				owners[key] = i
				continue
			}
			into, from := groupOf[owner], groupOf[i]
			if into == from || k > 0 && len(groups[from]) > 1 && len(groups[into])+len(groups[from]) > largest || k > 0 && len(groups[into]) >= 2*largest {
				continue
			}
			for _, member := range groups[from] {
				groupOf[member] = into
			}
			groups[into], groups[from] = append(groups[into], groups[from]...), nil
		}
	}
	return slices.DeleteFunc(groups, func(group []int) bool { return group == nil })
}
