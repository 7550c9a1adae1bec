//go:build soak

package relabel_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/injectdetx/injectlabel/guide"
	"github.com/injectdetx/injectlabel/pipeline/relabel"
)

const seeds = 100

// coverage counts how often each bound held.
type coverage struct {
	runs, stale, positives, hidden int
	calls                          []int
}

func (c *coverage) add(report relabel.Report, actual truth) {
	count := func(held *int, actual int, bound *relabel.Bound) {
		if actual <= bound.AtMost {
			*held++
		}
	}
	count(&c.stale, actual.stale, report.Stale)
	count(&c.positives, actual.stalePositives, report.StalePositives)
	count(&c.hidden, actual.hiddenPositives, report.HiddenPositives)
	c.runs, c.calls = c.runs+1, append(c.calls, report.Calls)
}

func (c *coverage) check(t *testing.T, rows int) {
	slices.Sort(c.calls)
	percent := func(calls int) float64 { return 100 * float64(calls) / float64(rows) }
	t.Logf("calls: median %.1f%%, most %.1f%%; of %d runs the bound held in %d, on positives in %d, on hidden positives in %d",
		percent(c.calls[c.runs/2]), percent(c.calls[c.runs-1]), c.runs, c.stale, c.positives, c.hidden)
	if 100*min(c.stale, c.positives, c.hidden) < 91*c.runs {
		t.Error("a bound held in fewer than 91 of 100 runs")
	}
}

func TestSoakBoundsHold(t *testing.T) {
	// Scattered moves leave nothing to aim at, so they have no target for calls.
	for _, s := range append(slices.Clone(targetScenarios),
		scenario{"new rule moves 2% that resemble its example", newRule("R39", "Tickets 0 to 2860 in recipe are 1", "A recipe"), 0, 0.30},
		scenario{"0.5% scattered", newStep("Tickets 0 to 72 in all are 1"), 0, 1},
		scenario{"1.1% scattered, just over the tolerance", newStep("Tickets 0 to 165 in all are 1"), 0, 1},
		scenario{"2% scattered", newStep("Tickets 0 to 286 in all are 1"), 0, 1},
		scenario{"6% of positives scattered", newStep("Tickets 0 to 600 in all are 0"), 0, 1},
	) {
		t.Run(s.name, func(t *testing.T) {
			var c coverage
			over := 0
			for seed := range uint64(seeds) {
				report, actual := s.simulate(t, seed)
				if c.add(report, actual); s.overTarget(report) {
					over++
				}
			}
			c.check(t, simulatedRows)
			t.Logf("%d runs took more than %.0f%% of a full run's calls", over, 100*s.maxCalls)
			// Noise of 1% leaves about as many stale labels as are tolerated,
			// so an unlucky file needs a larger sample to show that it is under.
			if over > 0 && s.noise == 0 || over > 5 {
				t.Error("too many runs miss the target for calls")
			}
		})
	}
}

// Each night alone moves too few rows to matter; together they would reach 3%.
func TestSoakStalenessDoesNotPileUp(t *testing.T) {
	const rows, nights = 20_000, 10
	var c coverage
	for seed := range uint64(seeds) {
		f, g := labelled(t, rows, seed, 0), guide.Default()
		for night := range nights {
			g = revised(t, g, newStep(fmt.Sprintf("Tickets %d to %d in all are 1", 43*night, 43*(night+1))))
			r := following(g, 0)
			var report relabel.Report
			f, report = run(t, f, r, relabel.Options{MaxShare: 1})
			c.add(report, r.truthOf(f))
		}
	}
	c.check(t, rows)
}
