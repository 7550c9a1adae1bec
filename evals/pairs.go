package evals

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/injectdetx/injectlabel/evals/internal/table"
	"github.com/injectdetx/injectlabel/evals/stats"
)

// A Pair sets two runs against each other on the items that both label.
type Pair struct {
	A string `json:"a"`
	B string `json:"b"`
	N int    `json:"n"`
	// LeftOut counts the items of either run that are not among the N.
	LeftOut int `json:"left_out"`
	// Differ, Agreement and Kappa are between the runs, whatever gold says.
	Differ    int            `json:"differ"`
	Agreement stats.Estimate `json:"agreement"`
	Kappa     stats.Estimate `json:"kappa"`
	// Counts has a row for each of A's labels and a column for each of B's: 1, 0, U.
	Counts [3][3]int `json:"counts"`
	// Contest is nil without gold.
	*Contest
	// Verdict gives the outcome in words.
	Verdict string `json:"verdict"`
}

// A Contest asks which of two runs agrees with gold more often.
type Contest struct {
	OnlyARight int `json:"only_a_right"`
	OnlyBRight int `json:"only_b_right"`
	// PValue is McNemar's exact test. PHolm corrects it for the number of pairs
	// and, if there are any, for clusters; under 0.05 it names a Better run.
	PValue float64 `json:"p_value"`
	PHolm  float64 `json:"p_holm"`
	Better string  `json:"better,omitempty"`
	// The differences are B minus A, with paired bootstrap intervals.
	KappaDifference stats.Estimate `json:"kappa_difference"`
	F1Difference    stats.Estimate `json:"f1_difference"`
}

const significance = 0.05

func (c *Comparison) pair(readings []*reading) error {
	c.Pairs = []Pair{}
	var pValues []float64
	var tested []int
	for i, a := range readings {
		for _, b := range readings[i+1:] {
			pair, err := c.newPair(a, b)
			if err != nil {
				return err
			}
			// A pair without items is no test, and must not weaken the others.
			if pair.Contest != nil && pair.N > 0 {
				pValues, tested = append(pValues, pair.PHolm), append(tested, len(c.Pairs))
			}
			c.Pairs = append(c.Pairs, pair)
		}
	}
	for i, p := range stats.Holm(pValues) {
		c.Pairs[tested[i]].decide(p)
	}
	return nil
}

func (c *Comparison) newPair(a, b *reading) (Pair, error) {
	var ofA, between []*item
	partner := map[*item]*item{}
	shared, otherText := 0, 0
	for _, id := range a.ids {
		x, y := a.byID[id], b.byID[id]
		if y == nil || partner[x] != nil {
			continue
		}
		shared++
		switch {
		case x.text != y.text:
			otherText++
		case x.model != noClass && y.model != noClass && (!a.hasGold() || a.counts(x)):
			ofA, partner[x] = append(ofA, x), y
			between = append(between, &item{reference: x.reference, cluster: x.cluster, gold: x.model, model: y.model})
		}
	}
	if shared == otherText {
		return Pair{}, fmt.Errorf("%w: no id names the same text in %s and %s; compare runs over the same input", ErrNoSharedIDs, a.name, b.name)
	}
	if otherText > 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("ids that name different texts in %s and %s, and were left out of their pair: %d", a.name, b.name, otherText))
	}
	s := newScorer(between, partOfSample)
	pair := Pair{
		A: a.name, B: b.name, N: len(between), LeftOut: len(a.byID) + len(b.byID) - shared - len(between),
		Differ: len(those(between, (*item).wrong)), Agreement: s.share(table.Agreement, nothingScored), Kappa: s.kappa(),
	}
	for _, it := range between {
		pair.Counts[it.gold][it.model]++
	}
	pair.Verdict = fmt.Sprintf("%s and %s differ on %d of %d items; only gold can say which is right.", pair.A, pair.B, pair.Differ, pair.N)
	if pair.N == 0 {
		pair.Verdict = fmt.Sprintf("%s and %s cannot be compared: %s.", pair.A, pair.B, whyNoItems(a, b))
	} else if pair.Differ == 0 {
		pair.Verdict = fmt.Sprintf("%s and %s differ on none of %d items.", pair.A, pair.B, pair.N)
	}
	if a.hasGold() {
		pair.Contest = newContest(groupByCluster(ofA), partner)
	}
	return pair, nil
}

func whyNoItems(a, b *reading) string {
	var reasons []string
	for _, r := range []*reading{a, b} {
		if slices.ContainsFunc(r.items, func(it item) bool { return it.model != noClass }) {
			continue
		}
		reason := r.name + " labelled no item"
		if r.hasGold() {
			reason += " that has gold"
		}
		if r.corpus.invalid > 0 {
			reason += fmt.Sprintf(" (%d of its %d replies were invalid)", r.corpus.invalid, r.corpus.answered)
		}
		reasons = append(reasons, reason)
	}
	switch {
	case len(reasons) > 0:
		return strings.Join(reasons, ", and ")
	case a.hasGold():
		return "no item has both a label from each and a gold label that can be scored"
	}
	return "no item has a label from both"
}

// newContest takes run A's items by cluster, and each one's partner in run B. It leaves PHolm for Holm to correct.
func newContest(clusters [][]*item, partner map[*item]*item) *Contest {
	contest := &Contest{}
	var squares float64
	for _, cluster := range clusters {
		before := contest.OnlyBRight - contest.OnlyARight
		for _, it := range cluster {
			switch other := partner[it]; {
			case it.right() && other.wrong():
				contest.OnlyARight++
			case it.wrong() && other.right():
				contest.OnlyBRight++
			}
		}
		squares += square(float64(contest.OnlyBRight - contest.OnlyARight - before))
	}
	contest.PValue = stats.McNemar(contest.OnlyARight, contest.OnlyBRight)
	contest.PHolm = contest.PValue
	// Wins that come in clusters are less evidence than as many apart.
	if len(clusters) < len(partner) && squares > 0 {
		z := math.Abs(float64(contest.OnlyBRight-contest.OnlyARight)) / math.Sqrt(squares)
		contest.PHolm = max(contest.PValue, 2*distuv.UnitNormal.Survival(z))
	}
	resampled := newBootstrap(clusters, partner)
	contest.KappaDifference = resampled.difference((*table.Table).Kappa, "kappa")
	contest.F1Difference = resampled.difference((*table.Table).F1, "F1")
	return contest
}

func (p *Pair) decide(pHolm float64) {
	p.PHolm = pHolm
	shown := fmt.Sprintf("p = %.3f", pHolm)
	if pHolm < 0.001 {
		shown = "p < 0.001"
	}
	if pHolm >= significance {
		p.Verdict = fmt.Sprintf("The difference between %s and %s is within noise: of %d items, only the first is right on %d and only the second on %d (%s).", p.A, p.B, p.N, p.OnlyARight, p.OnlyBRight, shown)
		return
	}
	worse, lead := p.A, p.KappaDifference.Value
	if p.Better = p.B; p.OnlyARight > p.OnlyBRight {
		p.Better, worse, lead = p.A, p.B, -lead
	}
	p.Verdict = fmt.Sprintf("%s is better than %s: it alone is right on %d of %d items, against %d (%s).", p.Better, worse, max(p.OnlyARight, p.OnlyBRight), p.N, min(p.OnlyARight, p.OnlyBRight), shown)
	if lead < 0 {
		p.Verdict += " Its kappa, which allows for weights and for how rare each label is, is lower."
	}
}
