package main

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"text/tabwriter"

	"github.com/injectdetx/injectlabel/cmd/internal/cli"
	"github.com/injectdetx/injectlabel/evals/stats"
	"github.com/injectdetx/injectlabel/pipeline/builtin"
	"github.com/injectdetx/injectlabel/schema"
)

// A trainReport has held-out figures only. A verdict of U counts as wrong.
type trainReport struct {
	Model string `json:"model_hash"`
	trainFigures
	Excluded trainExcluded  `json:"excluded"`
	Groups   int            `json:"groups"`
	Folds    int            `json:"folds"`
	ByGroup  []trainFigures `json:"by_group,omitempty"`
	// ByConfidence shows whether the confidence means what it says.
	ByConfidence []trainBand `json:"by_confidence"`
}

type trainFigures struct {
	Group             string         `json:"group,omitempty"`
	N                 int            `json:"n"`
	Injections        int            `json:"injections"`
	BalancedAccuracy  stats.Estimate `json:"balanced_accuracy"`
	Recall            stats.Estimate `json:"recall"`
	FalsePositiveRate stats.Estimate `json:"false_positive_rate"`
}

type trainBand struct {
	Confidence string         `json:"confidence"`
	N          int            `json:"n"`
	Right      stats.Estimate `json:"right"`
}

type trainTally struct{ injections, found, benign, flagged int }

func (t trainTally) with(injection, right bool) trainTally {
	switch {
	case injection && right:
		t.injections, t.found = t.injections+1, t.found+1
	case injection:
		t.injections++
	case right:
		t.benign++
	default:
		t.benign, t.flagged = t.benign+1, t.flagged+1
	}
	return t
}

func (t trainTally) figures(group string) trainFigures {
	recall, flagged := stats.Wilson(t.found, t.injections), stats.Wilson(t.flagged, t.benign)
	balanced := stats.Estimate{N: t.injections + t.benign, Why: "one label only"}
	if recall.Defined() && flagged.Defined() {
		// Newcombe's interval for a difference of two proportions, halved.
		balanced.Value, balanced.Why = (1+recall.Value-flagged.Value)/2, ""
		balanced.Lo = balanced.Value - math.Hypot(recall.Value-recall.Lo, flagged.Hi-flagged.Value)/2
		balanced.Hi = balanced.Value + math.Hypot(recall.Hi-recall.Value, flagged.Value-flagged.Lo)/2
	}
	return trainFigures{group, balanced.N, t.injections, balanced, recall, flagged}
}

func newTrainReport(set *trainSet, training *builtin.Training) trainReport {
	var all trainTally
	groups := map[string]trainTally{}
	bands := [...]struct {
		name     string
		least    float64
		right, n int
	}{{name: "0.9 and over", least: 0.9}, {name: "0.7 to 0.9", least: 0.7}, {name: "under 0.7"}}
	for i, e := range set.examples {
		verdict := training.HeldOut[i]
		right := verdict.Label != schema.Undecidable && (verdict.Label == schema.Injection) == e.Injection
		all, groups[e.Group] = all.with(e.Injection, right), groups[e.Group].with(e.Injection, right)
		band := 0
		for *verdict.Confidence < bands[band].least {
			band++
		}
		if bands[band].n++; right {
			bands[band].right++
		}
	}
	report := trainReport{Model: training.Model.Hash(), trainFigures: all.figures(""), Excluded: set.excluded, Groups: training.Groups, Folds: training.Folds}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		if name != "" {
			report.ByGroup = append(report.ByGroup, groups[name].figures(name))
		}
	}
	for _, band := range bands {
		report.ByConfidence = append(report.ByConfidence, trainBand{band.name, band.n, stats.Wilson(band.right, band.n)})
	}
	return report
}

func (r trainReport) print(w io.Writer) error {
	const mostGroups = 20 // --json has them all
	cell := func(e stats.Estimate) string {
		if !e.Defined() {
			return "-"
		}
		return e.Percent()
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Held out: %s in %d folds, with 95%% intervals. Left out: %d labelled U, %d unlabelled or empty.\n\n",
		cli.Plural(r.Groups, "group"), r.Folds, r.Excluded.Undecidable, r.Excluded.Unlabelled)
	fmt.Fprintln(table, "group\tn\tinjections\tbalanced accuracy\trecall\tfalse positives")
	rows := []trainFigures{r.trainFigures}
	if rows[0].Group = "all"; len(r.ByGroup) <= mostGroups {
		rows = append(rows, r.ByGroup...)
	}
	for _, f := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", schema.Excerpt(f.Group, 30), cli.Count(f.N), cli.Count(f.Injections),
			cell(f.BalancedAccuracy), cell(f.Recall), cell(f.FalsePositiveRate))
	}
	fmt.Fprintln(table, "\nconfidence\tn\tright")
	for _, band := range r.ByConfidence {
		fmt.Fprintf(table, "%s\t%s\t%s\n", band.Confidence, cli.Count(band.N), cell(band.Right))
	}
	fmt.Fprintln(table, "\nThe intervals treat items as independent, so they are too narrow if a group's items are alike.")
	return table.Flush()
}
