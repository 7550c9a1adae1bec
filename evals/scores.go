package evals

import (
	"math"
	"slices"
	"sync"

	"github.com/injectdetx/injectlabel/evals/internal/interval"
	"github.com/injectdetx/injectlabel/evals/internal/table"
	"github.com/injectdetx/injectlabel/evals/stats"
)

// A scope says whether items are the whole sample, whose strata have known sizes.
type scope bool

const (
	wholeSample  scope = true
	partOfSample scope = false
)

const nothingScored = "no item could be scored"

// A scorer estimates figures of one confusion table. Independent, equally
// weighted items get Wilson intervals; others get Dirichlet draws.
type scorer struct {
	counts, weights table.Table
	weighted        bool
	// independent draws ignore clusters. clustered is nil when there are none.
	independent, clustered func() []table.Table
}

func newScorer(items []*item, scope scope) *scorer {
	s := &scorer{weighted: weighted(items)}
	for _, it := range items {
		s.counts[it.gold][it.model]++
		s.weights[it.gold][it.model] += it.weight
	}
	s.independent = sync.OnceValue(func() []table.Table {
		if !s.weighted {
			return table.Plain(s.counts).Draw()
		}
		return sampleOf(slices.Collect(slices.Chunk(items, 1)), scope).Draw()
	})
	if !s.weighted {
		s.weights = s.counts
	}
	if clusters := clustersIfAny(items); clusters != nil {
		s.clustered = sync.OnceValue(sampleOf(clusters, scope).Draw)
	}
	return s
}

func weighted(items []*item) bool {
	return slices.ContainsFunc(items, func(it *item) bool { return it.weight != items[0].weight })
}

func score(items []*item, scope scope) Scores {
	s := newScorer(items, scope)
	agreed, _ := table.Agreement(&s.counts)
	return Scores{
		N: len(items), Errors: len(items) - int(agreed),
		Agreement:         s.share(table.Agreement, nothingScored),
		Kappa:             s.kappa(),
		Precision:         s.share(table.Precision, "the model labels no item 1"),
		Recall:            s.share(table.Recall, "gold has no item labelled 1"),
		F1:                s.f1("neither side labels any item 1"),
		FalsePositiveRate: s.share(table.FalsePositiveRate, "gold has no item labelled 0"),
	}
}

func (s *scorer) share(ratio table.Ratio, whyUndefined string) stats.Estimate {
	part, whole := ratio(&s.counts)
	switch {
	case s.counts.Total() == 0:
		return stats.Estimate{Why: nothingScored}
	case whole == 0:
		return stats.Estimate{Why: whyUndefined}
	}
	estimate := stats.Estimate{Value: ratio.Of(&s.weights), N: int(whole)}
	if s.weighted {
		estimate.Lo, estimate.Hi = table.Bounds(estimate.Value, s.independent(), ratio.Of)
	} else {
		estimate.Lo, estimate.Hi = interval.Wilson(part/whole, whole)
	}
	return s.widen(estimate, ratio.Of)
}

func (s *scorer) f1(whyUndefined string) stats.Estimate {
	e := s.share(table.Jaccard, whyUndefined)
	e.Value, e.Lo, e.Hi = table.F1FromJaccard(e.Value), table.F1FromJaccard(e.Lo), table.F1FromJaccard(e.Hi)
	return e
}

func (s *scorer) kappa() stats.Estimate {
	estimate := stats.Estimate{Value: s.weights.Kappa(), N: int(s.counts.Total())}
	switch {
	case estimate.N == 0:
		return stats.Estimate{Why: nothingScored}
	case math.IsNaN(estimate.Value):
		return stats.Estimate{N: estimate.N, Why: table.WhyNoKappa}
	}
	estimate.Lo, estimate.Hi = table.Bounds(estimate.Value, s.independent(), (*table.Table).Kappa)
	return s.widen(estimate, (*table.Table).Kappa)
}

// widen allows for clusters. It never narrows: a few clusters can look alike by chance.
func (s *scorer) widen(estimate stats.Estimate, figure func(*table.Table) float64) stats.Estimate {
	if s.clustered != nil {
		lo, hi := table.Bounds(estimate.Value, s.clustered(), figure)
		estimate.Lo, estimate.Hi = min(estimate.Lo, lo), max(estimate.Hi, hi)
	}
	return estimate
}

func confusion(items []*item) Confusion {
	s := newScorer(items, wholeSample)
	matrix := Confusion{Labels: labelOfClass}
	for row := range table.Classes {
		for column := range table.Classes {
			matrix.Counts[row][column] = int(s.counts[row][column])
			matrix.RowShares[row][column] = s.share(table.RowShare(row, column), "gold has no item labelled "+string(labelOfClass[row]))
		}
	}
	return matrix
}
