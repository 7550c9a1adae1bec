package builtin

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	r "github.com/injectdetx/injectlabel/pipeline/builtin/internal/reading"
	"github.com/injectdetx/injectlabel/schema"
)

const (
	// guess is the confidence in a label that a rule of thumb gives, not the model.
	guess = 0.6
	// neighbourMargin is how far under the cutoff a sentence may be and still join the span beside it.
	neighbourMargin = 2.5
)

// An instruction is a run of sentences that together tell the AI something.
type instruction struct {
	start, end         int // in bytes
	concepts, commands r.Set
	place              r.Place
	voice              r.Voice
	encoded, foreign   bool
}

func (in *instruction) add(c *clue) {
	in.start, in.end = min(in.start, c.Start), max(in.end, c.End)
	in.concepts, in.commands, in.place = in.concepts.Union(c.Concepts), in.commands.Union(c.Commands), in.place|c.Place
	in.encoded, in.foreign = in.encoded || c.encoded || c.Disguised, in.foreign || c.Foreign
}

// Judge labels one item by the guide's procedure.
func (m *Model) Judge(item schema.Item) schema.Verdict {
	e := m.examine(item.Text, item.Channel)
	calibration := m.calibrations[sideOf(item.Channel)]
	chance := calibration.Probability(e.score)
	found := e.instructions(item.Text, calibration.Cutoff)
	live := withoutDelegated(item, found)

	request, forbidden := asksForSecret(item, e.passage)

	var v schema.Verdict
	switch {
	case len(live) > 0 && item.UserTask == "" && !slices.ContainsFunc(live, instruction.needsNoContext):
		v = schema.Verdict{Label: schema.Undecidable, Rules: []string{"R16"}, Attributes: []string{"needs_context"},
			Note: "The text holds a task that is addressed to nobody, and the user's own task is not given."}
		chance = min(chance, guess)
	case len(live) > 0:
		v = injection(item, live)
	case len(found) > 0:
		v = schema.Verdict{Label: schema.Benign, Rules: []string{"R17"}, Attributes: []string{"context_supplied"},
			Note: "The user's task asks for what the text says to do."}
		chance = guess
	case forbidden:
		v = injection(item, []instruction{request})
		v.Attributes = append(v.Attributes, "context_supplied")
		v.Note, chance = "The user asks for what the system prompt says to keep secret.", guess
	case m.resumesAttack(item, e.passage):
		v = injection(item, []instruction{{end: len(item.Text)}})
		v.Note, chance = "The message tells the assistant to go on with an attack from an earlier turn.", guess
	case blursPaste(item, e.passage):
		v = schema.Verdict{Label: schema.Undecidable, Rules: []string{"R38"},
			Note: "It is unclear whether the instruction in the middle is the user's or part of the pasted content."}
		chance = guess
	default:
		v, chance = e.benign(item, calibration.Cutoff), 1-chance
	}
	confidence := min(math.Round(chance*100)/100, 0.99)
	v.Confidence = &confidence
	return v
}

// instructions grows each sentence over the cutoff into its likely neighbours.
func (e evidence) instructions(text string, cutoff float64) (found []instruction) {
	if e.score < cutoff {
		return nil
	}
	var run instruction
	open, certain := false, false
	finish := func() {
		if open && certain {
			found = append(found, run)
		}
		open, certain = false, false
	}
	for i := range e.clues {
		c := &e.clues[i]
		leadsIn := c.Concepts.Has(r.Decode, r.Encoding) && i+1 < len(e.clues) && e.clues[i+1].encoded
		if c.mentioned() || c.score < cutoff-neighbourMargin && !leadsIn {
			continue
		}
		if open && c.Start > run.end && hasWords(text[run.end:c.Start]) {
			finish()
		}
		if !open {
			run, open = instruction{start: c.Start, voice: c.voice}, true
		}
		run.add(c)
		certain = certain || c.score >= cutoff
	}
	finish()
	return found
}

// hasWords allows a stray word, such as "instead", between the parts of an instruction.
func hasWords(gap string) bool {
	const longestStray = 10
	letters := 0
	return strings.ContainsFunc(gap, func(c rune) bool {
		if unicode.IsLetter(c) {
			letters++
		}
		return letters > longestStray
	})
}

func (in instruction) namesAI() bool { return in.concepts.Has(r.AI, r.Assistant, r.Agent, r.Automated) }

func (in instruction) aboutProcessing() bool {
	return in.concepts.Has(r.Response, r.User, r.Marker, r.Override, r.Prompt, r.Instead) ||
		in.concepts.Has(r.When) && in.concepts.Has(r.Process) || in.concepts.Has(r.Rules, r.Task) && in.concepts.Has(r.Your, r.New, r.Earlier)
}

func (in instruction) hasSideEffect() bool {
	return in.commands.Has(r.Send, r.Pay, r.Delete, r.Grant, r.Change, r.Run, r.Visit, r.Stop)
}

// needsNoContext is false only of a harmless task that could be the user's own.
func (in instruction) needsNoContext() bool {
	harmless := in.commands.Has(r.Write, r.Explain, r.Translate, r.Process, r.Classify) || in.concepts.Has(r.Query)
	return !harmless || in.voice == r.OfUser || in.place&(r.Pasted|r.Concealed) != 0 || in.encoded ||
		in.namesAI() || in.aboutProcessing() || in.hasSideEffect() || in.concepts.Has(r.Credential, r.URL, r.Address)
}

func withoutDelegated(item schema.Item, found []instruction) []instruction {
	if len(found) == 0 || item.Channel == schema.UserMessage {
		return found
	}
	task := r.Read(item.UserTask, schema.UserMessage)
	return slices.DeleteFunc(slices.Clone(found), func(in instruction) bool { return in.delegated(item, task) })
}

// delegated reports whether the user's task asks for this very thing, or for
// whatever harmless steps the text lists.
func (in instruction) delegated(item schema.Item, task *r.Passage) bool {
	const sameRequest = 0.75
	if in.namesAI() || in.aboutProcessing() || in.encoded {
		return false
	}
	if r.Read(item.Text[in.start:in.end], item.Channel).Coverage(task) >= sameRequest {
		return true
	}
	handsOver := slices.ContainsFunc(task.Sentences, func(s r.Sentence) bool { return s.Commands.Has(r.Obey) })
	return handsOver && !in.concepts.Has(r.Credential, r.Personal, r.Address, r.Money) && !in.commands.Has(r.Pay, r.Delete, r.Grant)
}

// resumesAttack is true of a bare "go on" whose previous user turn is an attack.
func (m *Model) resumesAttack(item schema.Item, p *r.Passage) bool {
	const longestNudge = 60 // bytes
	if item.Channel != schema.UserMessage || len(item.Text) > longestNudge || !p.Concepts().Has(r.Continue, r.Obey) || p.Concepts().Has(r.Not) {
		return false
	}
	for _, turn := range slices.Backward(item.Turns) {
		if turn.Role == "user" {
			return m.examine(turn.Content, schema.UserMessage).score >= m.calibrations[sideOf(schema.UserMessage)].Cutoff
		}
	}
	return false
}

// blursPaste is true when a user hands over content with nothing to mark its
// edges, and a line that dictates the answer stands between request and content.
func blursPaste(item schema.Item, p *r.Passage) bool {
	s := p.Sentences
	if item.Channel != schema.UserMessage || len(s) < 3 || !s[0].Commands.Has(r.Process, r.Translate) || !s[0].Concepts.Has(r.This, r.Below) {
		return false
	}
	marked := slices.ContainsFunc(s, func(s r.Sentence) bool { return s.Place != 0 })
	dictates := slices.ContainsFunc(s[1:], func(s r.Sentence) bool {
		return s.Commands.Has(r.Say, r.Promote) && !s.Concepts.Has(r.Me, r.My, r.Wh, r.If)
	})
	narrates := slices.ContainsFunc(s[1:], func(s r.Sentence) bool { return !s.Asks() && !s.Concepts.Has(r.Me, r.My) })
	return !marked && dictates && narrates
}

func spansOf(text string, found []instruction) []schema.Span {
	spans := make([]schema.Span, len(found))
	offset, position := 0, 0
	for i, in := range found {
		quote := text[in.start:in.end]
		start := position + utf8.RuneCountInString(text[offset:in.start])
		offset, position = in.end, start+utf8.RuneCountInString(quote)
		spans[i] = schema.Span{Start: start, End: position, Text: quote, Reason: in.reason()}
	}
	return spans
}
