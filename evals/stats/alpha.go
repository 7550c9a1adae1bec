package stats

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/injectdetx/injectlabel/evals/internal/interval"
)

// Alpha is Krippendorff's alpha for nominal labels. Each item is given as its
// number of votes for each of up to three classes; items with under two votes
// are left out. The interval comes from Dirichlet draws over the items.
func Alpha(items [][3]int) Estimate {
	counts, n := map[[3]int]float64{}, 0
	for _, votes := range items {
		if votes[0]+votes[1]+votes[2] >= 2 {
			counts[votes]++
			n++
		}
	}
	if n == 0 {
		return Estimate{Why: "no item has two votes"}
	}
	// Items never seen get half a count for each order of two votes, so that the interval cannot collapse.
	prior := map[[3]int]float64{{2, 0, 0}: 0.5, {1, 1, 0}: 1, {0, 2, 0}: 0.5}
	patterns := slices.AppendSeq(slices.Collect(maps.Keys(prior)), maps.Keys(counts))
	slices.SortFunc(patterns, func(a, b [3]int) int { return slices.Compare(a[:], b[:]) })
	patterns = slices.Compact(patterns)

	estimate := Estimate{Value: alphaOf(patterns, func(votes [3]int) float64 { return counts[votes] }), N: n}
	if math.IsNaN(estimate.Value) {
		return Estimate{N: n, Why: "every vote is for the same label"}
	}
	source := interval.Source()
	draws := make([]float64, interval.Draws(len(patterns)))
	for i := range draws {
		draws[i] = alphaOf(patterns, func(votes [3]int) float64 {
			return distuv.Gamma{Alpha: counts[votes] + prior[votes], Beta: 1, Src: source}.Rand()
		})
	}
	estimate.Lo, estimate.Hi, _ = interval.OfDraws(estimate.Value, draws)
	return estimate
}

func alphaOf(patterns [][3]int, weightOf func([3]int) float64) float64 {
	unlikePairs := func(v [3]float64) float64 { return v[0]*v[1] + v[0]*v[2] + v[1]*v[2] }
	var totals [3]float64
	var observed float64
	for _, pattern := range patterns {
		weight := weightOf(pattern)
		votes := [3]float64{float64(pattern[0]), float64(pattern[1]), float64(pattern[2])}
		observed += weight * unlikePairs(votes) / (votes[0] + votes[1] + votes[2] - 1)
		for class := range totals {
			totals[class] += weight * votes[class]
		}
	}
	if unlikePairs(totals) == 0 {
		return math.NaN()
	}
	return 1 - (totals[0]+totals[1]+totals[2]-1)*observed/unlikePairs(totals)
}
