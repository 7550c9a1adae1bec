package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/injectdetx/injectlabel/evals"
	"github.com/injectdetx/injectlabel/schema"
)

// WriteText writes the evaluation as tables. Unless full is set, long ones are
// cut to the rows that matter most. Warnings are left to the caller.
func (e *Evaluation) WriteText(w io.Writer, full bool) error {
	t := &terminal{full: full}
	t.line("%s (%s) against %s", e.File, e.Reviewer, e.Gold)
	t.lines(e.account())
	t.figures("", mainFigures(e.Scores))
	t.confusion(e.Confusion)
	t.scores("Votes", 0, e.voteRows())
	for _, slicing := range e.Slices {
		if slicing.Column == "rules" {
			t.rules(slicing, e.Rules)
		} else {
			t.scores("By "+slicingName(slicing.Column), 12, sliceRows(slicing))
		}
		if slicing.Omitted > 0 {
			t.line("… and %s with no more disagreements", plural(slicing.Omitted, "further value"))
		}
	}
	if e.Spans != nil {
		t.figures("Spans", spanFigures(e.Spans))
	}
	t.tags(e.Tags)
	if e.Reviewers != nil {
		t.reviewers(e.Reviewers)
	}
	t.thresholds(e.Thresholds)
	t.line("")
	if c := e.Calibration; c != nil {
		t.line("Calibration error %v, Brier score %v, n %s.", c.Error, c.Brier, count(c.N))
	}
	t.line("Injection rate of %s, if gold is a random sample: %s.", plural(e.Prevalence.Rows, "row"), e.Prevalence.Corrected.Percent())
	t.line("The model alone says %s, and gold alone %s.", percent(e.Prevalence.Model), e.Prevalence.GoldOnly.Percent())
	for _, gate := range e.Gates {
		t.line("Gate %s %s: %s.", gate.Name, gateOutcome(gate), gate.Why)
	}
	return t.writeTo(w)
}

func gateOutcome(gate evals.Gate) string {
	if gate.Passed {
		return "passed"
	}
	return "failed"
}

func (t *terminal) confusion(matrix evals.Confusion) {
	heading := []string{""}
	var rows [][]string
	for _, row := range usedClasses(matrix.Counts) {
		heading = append(heading, "model "+string(matrix.Labels[row]))
		cells := []string{"gold " + string(matrix.Labels[row])}
		for _, column := range usedClasses(matrix.Counts) {
			cells = append(cells, count(matrix.Counts[row][column]))
		}
		rows = append(rows, cells)
	}
	t.table("lr", 0, heading, rows)
}

func (t *terminal) scores(title string, limit int, named []namedScores) {
	var rows [][]string
	for _, s := range named {
		rows = append(rows, []string{s.Name, count(s.N), count(s.Errors), share("", s.Agreement).String(), coefficient("", s.Kappa).String()})
	}
	t.table("lrrl", limit, []string{title, "n", "disagree", "agreement", "kappa"}, rows)
}

// rules leaves kappa out: a rule all but fixes the model's label, and then kappa is 0 whatever gold says.
func (t *terminal) rules(slicing evals.Slicing, statements map[string]string) {
	var rows [][]string
	for _, s := range slicing.Slices {
		rows = append(rows, []string{sliceName(s.Value), count(s.N), count(s.Errors), share("", s.Agreement).String(), schema.Excerpt(statements[s.Value], 44)})
	}
	t.table("lrrl", 5, []string{"By rule cited", "n", "disagree", "agreement", ""}, rows)
}

// tags puts first those that gold and the model use differently most often.
func (t *terminal) tags(tags []evals.TagScores) {
	missed := func(tag evals.TagScores) float64 { return float64(tag.Gold+tag.Model) * (1 - tag.F1.Value) }
	var rows [][]string
	for _, tag := range slices.SortedStableFunc(slices.Values(tags), func(a, b evals.TagScores) int { return cmp.Compare(missed(b), missed(a)) }) {
		rows = append(rows, []string{sliceName(tag.Tag), count(tag.N), count(tag.Gold), count(tag.Model), coefficient("", tag.F1).String()})
	}
	t.table("lrrrl", 5, []string{"Tags, weakest first", "n", "gold", "model", "F1"}, rows)
}

func (t *terminal) reviewers(r *evals.Reviewers) {
	var rows [][]string
	for _, pair := range slices.Concat(r.Pairs, r.Model) {
		rows = append(rows, []string{sliceName(pair.A) + " and " + sliceName(pair.B), count(pair.N), share("", pair.Agreement).String(), coefficient("", pair.Kappa).String()})
	}
	t.table("lrl", 15, []string{"Reviewers", "n", "agreement", "kappa"}, rows)
	t.line("Krippendorff's alpha %v; with the model %v; n %s.", r.Alpha, r.AlphaWithModel, count(r.Alpha.N))
	t.line("%s", altTestOutcome(r.AltTest))
	var classes []string
	for _, class := range r.AltTest.Classes {
		if len(class.Reviewers) > 0 {
			classes = append(classes, fmt.Sprintf("label %s, %.2f of %s", class.Label, class.WinningRate, plural(len(class.Reviewers), "reviewer")))
		}
	}
	if len(classes) > 0 {
		t.line("Winning rates: %s.", strings.Join(classes, "; "))
	}
}

func thresholdName(threshold evals.Threshold) string {
	if threshold.Confidence == 0 {
		return "only U or no label"
	}
	return fmt.Sprintf("under %.2f", threshold.Confidence)
}

func (t *terminal) thresholds(thresholds []evals.Threshold) {
	var rows [][]string
	// A short table keeps about six, evenly spread.
	stride := (len(thresholds) + 5) / 6
	for i, threshold := range thresholds {
		if t.full || i%stride == 0 {
			rows = append(rows, []string{thresholdName(threshold), percent(threshold.Reviewed), count(threshold.ErrorsLeft), share("", threshold.ErrorRate).String()})
		}
	}
	t.table("lrrl", 0, []string{"Review by confidence", "rows sent", "errors left", "error rate of the rest"}, rows)
}
