package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/injectdetx/injectlabel/datasets"
	"github.com/injectdetx/injectlabel/evals/review/internal/ledger"
	"github.com/injectdetx/injectlabel/schema"
)

// Applied counts the rows that [Apply] wrote.
type Applied struct {
	Rows int `json:"rows"`
	// Decided rows now have a person's label, and Overruled ones a label that is not the model's.
	Decided   int `json:"decided"`
	Overruled int `json:"overruled"`
	// TagsPending rows are injections that the model has yet to tag.
	TagsPending int `json:"tags_pending"`
	// Conflicts have votes that disagree. They keep their label and need review.
	Conflicts int `json:"conflicts"`
	// Notes say which decisions were left out.
	Notes []string `json:"notes"`
}

// Apply writes a copy of a labels file in which people's decisions win, on every
// row with the same content. An empty decisions path means the default file.
func Apply(ctx context.Context, labels, decisions, output string) (Applied, error) {
	state, notes, err := readDecisions(labels, decisions)
	if err != nil {
		return Applied{}, err
	}
	source, err := datasets.OpenLabels(ctx, labels)
	if err != nil {
		return Applied{}, err
	}
	defer source.Close()
	meta := source.Meta()
	writer, err := datasets.Create(ctx, output, meta)
	if err != nil {
		return Applied{}, err
	}
	defer writer.Abort()

	applied := Applied{Notes: append([]string{}, notes...)}
	outcomes, matched := state.Outcomes(), map[string]bool{}
	policy, guideHash := cmp.Or(meta.Policy, schema.DefaultPolicy()), schema.HashText(guideOf(meta))
	for record, err := range source.Records() {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return Applied{}, err
		}
		if outcome := outcomes[record.ItemHash]; outcome != nil {
			matched[record.ItemHash] = true
			applied.settle(&record, outcome, guideHash)
			policy.Route(&record)
		}
		applied.Rows++
		if err := writer.Write(&record); err != nil {
			return Applied{}, err
		}
	}
	if len(matched) == 0 {
		return Applied{}, errors.New(strings.Join(append([]string{"no decision that counts is about an item of " + labels + ", so nothing was written"}, notes...), "\n"))
	}
	if gone := len(outcomes) - len(matched); gone > 0 {
		applied.Notes = append(applied.Notes, fmt.Sprintf("Decided items that the labels file does not have: %d.", gone))
	}
	return applied, writer.Commit(meta)
}

func (a *Applied) settle(record *schema.Record, outcome ledger.Outcome, guideHash string) {
	decision := outcome.Decision()
	if decision == nil {
		a.Conflicts++
		record.Flag(schema.ReasonHumanDisagrees)
		return
	}
	// A vote from before the guide changed does not answer the model's new objection.
	unanswered := slices.Contains(record.ReviewReasons, schema.ReasonHumanDisagrees) && !outcome.Under(guideHash)
	adopt(record, decision)
	if unanswered {
		record.Flag(schema.ReasonHumanDisagrees)
	}
	a.Decided++
	if record.ModelLabel != "" && record.Label != record.ModelLabel {
		a.Overruled++
	}
	if slices.Contains(record.ReviewReasons, schema.ReasonTagsPending) {
		a.TagsPending++
	}
}

// adopt makes a vote the row's label. The model's label, confidence and reply stay.
func adopt(record *schema.Record, vote *ledger.Vote) {
	untagged := record.Label != vote.Label || slices.Contains(record.ReviewReasons, schema.ReasonTagsPending) ||
		record.LabelledBy != schema.ByHuman && len(record.Objectives) == 0 && len(record.InjectionTypes) == 0
	if record.Label != vote.Label {
		// The model's tags, rules and note argue for its own label.
		record.Verdict = schema.Verdict{Label: vote.Label, Note: vote.Reason}
	}
	record.Status, record.LabelledBy, record.Error, record.ReviewReasons = schema.Labelled, schema.ByHuman, "", nil
	record.Confidence, record.Spans, record.LooksFake = new(1.0), withReasons(vote.Spans, record.Spans), new(vote.LooksFake)
	if vote.Label == schema.Injection && untagged {
		record.Flag(schema.ReasonTagsPending)
		if record.Channel != schema.UserMessage {
			record.Direction = schema.Indirect
		}
	}
}

// withReasons keeps the model's reason for each span that the person left as it was.
func withReasons(spans, earlier []schema.Span) []schema.Span {
	spans = slices.Clone(spans)
	for i, span := range spans {
		for _, old := range earlier {
			if old.Start == span.Start && old.End == span.End {
				spans[i].Reason = old.Reason
			}
		}
	}
	return spans
}
