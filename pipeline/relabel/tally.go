package relabel

import (
	"cmp"
	"slices"

	"github.com/injectdetx/injectlabel/schema"
)

const (
	examplesPerMove = 3
	exampleLength   = 400
)

// A tally fills a report as the rows are written.
type tally struct {
	*Report
	carriedPositives int
}

func (t *tally) written(r *schema.Record) {
	if r.Status != schema.Labelled && r.Status != schema.EmptyText {
		t.Unlabelled++
	}
	if r.NeedsReview {
		t.NeedsReview++
	}
}

func (t *tally) carried(r *schema.Record) {
	t.Carried++
	if r.Label == schema.Injection {
		t.carriedPositives++
	}
	i := slices.IndexFunc(t.CarriedFrom, func(o Origin) bool { return o.GuideHash == r.GuideHash })
	if i < 0 {
		i, t.CarriedFrom = len(t.CarriedFrom), append(t.CarriedFrom, Origin{r.GuideVersion, r.GuideHash, 0})
	}
	t.CarriedFrom[i].Rows++
}

func (t *tally) compared(old, next *schema.Record) {
	if old.LabelledBy == schema.ByHuman && slices.Contains(next.ReviewReasons, schema.ReasonHumanDisagrees) {
		t.HumanDisagrees++
	}
	if old.Label == "" || next.Label == "" || old.Label == next.Label {
		return
	}
	t.Changed++
	rule := t.blame(old, next)
	i := slices.IndexFunc(t.Moves, func(m Move) bool { return m.From == old.Label && m.To == next.Label && m.Rule == rule })
	if i < 0 {
		i, t.Moves = len(t.Moves), append(t.Moves, Move{From: old.Label, To: next.Label, Rule: rule})
	}
	move := &t.Moves[i]
	if move.Rows++; move.Rows <= examplesPerMove {
		move.Examples = append(move.Examples, Example{
			ID: next.ID, Channel: next.Channel, Text: shorten(next.Text), Note: shorten(next.Note),
			OldRules: append([]string{}, old.Rules...), NewRules: append([]string{}, next.Rules...),
		})
	}
}

func (t *tally) blame(old, next *schema.Record) string {
	revised := slices.Concat(t.Guide.RulesAdded, t.Guide.RulesChanged, t.Guide.RulesRemoved)
	for _, rule := range slices.Concat(next.Rules, old.Rules) {
		if slices.Contains(revised, rule) {
			return rule
		}
	}
	if len(next.Rules) > 0 {
		return next.Rules[0]
	}
	return ""
}

func shorten(text string) string {
	count := 0
	for offset := range text {
		if count++; count > exampleLength {
			return text[:offset] + "…"
		}
	}
	return text
}

func (t *tally) finish(c certificate, positives int) {
	bound := func(atMost, among, of int) *Bound {
		atMost = min(atMost, among)
		return &Bound{AtMost: atMost, Among: among, Share: float64(atMost) / float64(max(1, of)), Of: of}
	}
	t.Stale = bound(c.Stale, t.Carried, t.Rows)
	t.StalePositives = bound(c.StalePositives, t.carriedPositives, positives)
	t.HiddenPositives = bound(c.HiddenPositives, t.Carried-t.carriedPositives, positives)
	t.CallsSaved = max(0, t.FullRunCalls-t.Calls)
	slices.SortStableFunc(t.Moves, func(a, b Move) int { return cmp.Compare(b.Rows, a.Rows) })
}
