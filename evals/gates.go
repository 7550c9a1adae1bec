package evals

import (
	"fmt"

	"github.com/injectdetx/injectlabel/evals/stats"
)

// Gates are limits for a nightly job. A nil limit is not checked.
type Gates struct {
	MinKappa, MinRecall, MaxFalsePositiveRate *float64
}

// A Gate is the outcome of one limit.
type Gate struct {
	// Name is "min-kappa", "min-recall" or "max-fpr".
	Name   string  `json:"name"`
	Limit  float64 `json:"limit"`
	Passed bool    `json:"passed"`
	// Why gives the outcome in words.
	Why string `json:"why"`
}

// Check holds the result's point estimates to the limits. A gate also fails when
// its figure is undefined, or when under 95% of gold items have a label, so that
// refusing hard items does not pay.
func (g Gates) Check(result *Result) []Gate {
	// A figure that equals its limit on paper must pass in floating point too.
	const slack = 1e-12
	var gates []Gate
	check := func(name, figure string, limit *float64, estimate stats.Estimate, sign float64, beyond string) {
		if limit == nil {
			return
		}
		gate := Gate{Name: name, Limit: *limit}
		switch {
		case !estimate.Defined():
			gate.Why = fmt.Sprintf("%s is undefined: %s", figure, estimate.Why)
		case !(sign*(estimate.Value-*limit) >= -slack):
			gate.Why = fmt.Sprintf("%s is %.4f, %s %g", figure, estimate.Value, beyond, *limit)
		case result.Coverage < leastCoverage:
			gate.Why = fmt.Sprintf("%s is %.4f, but only %s of gold items have a label, under 95%%", figure, estimate.Value, shareBelow(result.Coverage))
		default:
			gate.Passed, gate.Why = true, fmt.Sprintf("%s is %.4f, not %s %g", figure, estimate.Value, beyond, *limit)
		}
		gates = append(gates, gate)
	}
	check("min-kappa", "kappa", g.MinKappa, result.Kappa, 1, "under")
	check("min-recall", "recall", g.MinRecall, result.Recall, 1, "under")
	check("max-fpr", "the false-positive rate", g.MaxFalsePositiveRate, result.FalsePositiveRate, -1, "over")
	return gates
}
