// Package interval computes 95% bounds. Counts may be fractional, as the
// effective size of a weighted or clustered sample is.
package interval

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
)

// Z is the normal quantile of a two-sided 95% interval.
const Z = 1.959963984540054

// Wilson bounds a share seen in n trials.
func Wilson(share, n float64) (lo, hi float64) {
	centre := (share + Z*Z/(2*n)) / (1 + Z*Z/n)
	half := Z * math.Sqrt(max(0, share*(1-share))/n+Z*Z/(4*n*n)) / (1 + Z*Z/n)
	lo, hi = centre-half, centre+half
	// Rounding would leave the ends a hair off.
	if share <= 0 {
		lo = 0
	}
	if share >= 1 {
		hi = 1
	}
	return max(0, lo), min(1, hi)
}

// ExactUpper is the one-sided Clopper-Pearson upper bound for k successes in n.
func ExactUpper(k, n, alpha float64) float64 {
	if k >= n || alpha <= 0 {
		return 1
	}
	return mathext.InvRegIncBeta(max(0, k)+1, n-k, 1-min(1, alpha))
}

// ExactLower is the one-sided Clopper-Pearson lower bound for k successes in n.
func ExactLower(k, n, alpha float64) float64 {
	if k <= 0 || alpha <= 0 {
		return 0
	}
	return mathext.InvRegIncBeta(k, max(0, n-k)+1, min(1, alpha))
}

// OfDraws returns the middle 95% of the draws, stretched to hold value, and
// how many draws were NaN and left out. It reorders draws.
func OfDraws(value float64, draws []float64) (lo, hi float64, undefined int) {
	defined := slices.DeleteFunc(draws, math.IsNaN)
	undefined = len(draws) - len(defined)
	if len(defined) == 0 {
		return value, value, undefined
	}
	slices.Sort(defined)
	lo = stat.Quantile(0.025, stat.Empirical, defined, nil)
	hi = stat.Quantile(0.975, stat.Empirical, defined, nil)
	return min(lo, value), max(hi, value), undefined
}

// Source returns the same random stream every time, so that reports repeat.
func Source() rand.Source { return rand.NewPCG(1, 2) }

// Draws says how many draws to make when each costs work steps.
func Draws(work int) int {
	const most, fewest, budget = 4000, 400, 40_000_000
	return min(most, max(fewest, budget/max(1, work)))
}
