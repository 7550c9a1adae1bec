package relabel_test

import (
	"testing"

	"github.com/injectdetx/injectlabel/guide"
	"github.com/injectdetx/injectlabel/pipeline/relabel"
)

const simulatedRows = 100_000

// A scenario is a revision, with the largest share of a full run's calls that it may take.
type scenario struct {
	name     string
	edit     edit
	noise    float64
	maxCalls float64
}

// Two thirds of the rows are 0s and a sixth are emails, which sizes the ticket ranges.
var targetScenarios = []scenario{
	{"edited rule cited by 3%", flipR14, 0, 0.10},
	{"new rule moves 2% in one channel", newRule("R39", "Tickets 0 to 1720 in email are 1", "Nothing alike"), 0, 0.30},
	{"edited rule, 1% noise in old and new labels", flipR14, 0.01, 0.30},
}

func (s scenario) simulate(t *testing.T, seed uint64) (report relabel.Report, actual truth) {
	r := following(revised(t, guide.Default(), s.edit), s.noise)
	next, report := run(t, labelled(t, simulatedRows, seed, s.noise), r, relabel.Options{MaxShare: max(0.5, s.maxCalls)})
	if r.calls != report.Calls {
		t.Errorf("seed %d: %d calls are reported as %d", seed, r.calls, report.Calls)
	}
	if report.Stale.Share >= 0.01 || report.StalePositives.Share >= 0.05 {
		t.Errorf("seed %d: bounds %+v and %+v are not under the tolerances", seed, report.Stale, report.StalePositives)
	}
	return report, r.truthOf(next)
}

func (s scenario) overTarget(report relabel.Report) bool {
	return float64(report.Calls) > s.maxCalls*simulatedRows
}

func TestRevisionsCostAFractionOfAFullRun(t *testing.T) {
	for _, s := range targetScenarios {
		t.Run(s.name, func(t *testing.T) {
			report, actual := s.simulate(t, 1)
			t.Logf("calls %d, changed %d, bound %d, actual %+v, rounds %+v", report.Calls, report.Changed, report.Stale.AtMost, actual, report.Rounds)
			if s.overTarget(report) {
				t.Errorf("%d calls; want at most %.0f%% of the rows", report.Calls, 100*s.maxCalls)
			}
			if actual.stale > report.Stale.AtMost || report.Changed < 1500 {
				t.Errorf("changed %d rows and left %d stale, with a bound of %d", report.Changed, actual.stale, report.Stale.AtMost)
			}
		})
	}
}
