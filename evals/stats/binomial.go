package stats

import (
	"github.com/injectdetx/injectlabel/evals/internal/interval"
)

const noItems = "there are no items"

// Wilson estimates a share from k successes in n trials. Its interval keeps a
// width at 0 and at n.
func Wilson(k, n int) Estimate {
	if n <= 0 {
		return Estimate{Why: noItems}
	}
	share := float64(k) / float64(n)
	lo, hi := interval.Wilson(share, float64(n))
	return Estimate{Value: share, Lo: lo, Hi: hi, N: n}
}

// Exact estimates a share with the Clopper-Pearson interval, which is wider
// than Wilson's and never covers less than 95%.
func Exact(k, n int) Estimate {
	if n <= 0 {
		return Estimate{Why: noItems}
	}
	return Estimate{Value: float64(k) / float64(n), Lo: LowerBound(k, n, 0.025), Hi: UpperBound(k, n, 0.025), N: n}
}

// UpperBound is the exact one-sided bound that the true share exceeds with
// chance at most alpha, given k successes in n trials. It is 1 when n is 0.
func UpperBound(k, n int, alpha float64) float64 {
	return interval.ExactUpper(float64(k), float64(n), alpha)
}

// LowerBound is the exact one-sided bound that the true share falls under with
// chance at most alpha, given k successes in n trials. It is 0 when n is 0.
func LowerBound(k, n int, alpha float64) float64 {
	return interval.ExactLower(float64(k), float64(n), alpha)
}
