package stats_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/injectdetx/injectlabel/evals/stats"
)

func near(t *testing.T, name string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.6f, want %.6f", name, got, want)
	}
}

func TestWilsonKeepsAWidthAtTheEnds(t *testing.T) {
	for _, c := range []struct {
		k, n   int
		lo, hi float64
	}{{0, 50, 0, 0.0714}, {40, 40, 0.9124, 1}, {9, 10, 0.5958, 0.9821}} {
		got := stats.Wilson(c.k, c.n)
		near(t, "lo", got.Lo, c.lo, 1e-4)
		near(t, "hi", got.Hi, c.hi, 1e-4)
	}
	if stats.Wilson(0, 0).Defined() || stats.Exact(0, 0).Defined() {
		t.Error("a share of no items has a value")
	}
}

func TestExactBounds(t *testing.T) {
	near(t, "0 of 300", stats.UpperBound(0, 300, 0.05), 1-math.Pow(0.05, 1.0/300), 1e-12)
	near(t, "20 of 20", stats.LowerBound(20, 20, 0.05), math.Pow(0.05, 1.0/20), 1e-12)
	near(t, "upper of none", stats.UpperBound(0, 0, 0.05), 1, 0)
	near(t, "lower of none", stats.LowerBound(0, 0, 0.05), 0, 0)
	near(t, "5 of 10", stats.Exact(5, 10).Lo, 0.187086, 1e-6)
}

func TestKappa(t *testing.T) {
	got := stats.Kappa([3][3]int{{20, 5}, {10, 15}})
	near(t, "kappa", got.Value, 0.4, 1e-12)
	// The large-sample interval is 0.4 ± 0.249.
	near(t, "lo", got.Lo, 0.151, 0.05)
	near(t, "hi", got.Hi, 0.649, 0.05)

	if perfect := stats.Kappa([3][3]int{{20, 0}, {0, 20}}); perfect.Value != 1 || perfect.Hi != 1 || perfect.Lo > 0.9 {
		t.Errorf("perfect agreement on 40 items: %v", perfect)
	}
	if oneClass := stats.Kappa([3][3]int{{0, 0}, {0, 40}}); oneClass.Defined() {
		t.Errorf("one class: %v", oneClass)
	}
}

func TestMcNemarAndHolm(t *testing.T) {
	near(t, "6 to 0", stats.McNemar(6, 0), 0.03125, 1e-12)
	near(t, "0 to 5", stats.McNemar(0, 5), 0.0625, 1e-12)
	near(t, "0 to 0", stats.McNemar(0, 0), 1, 0)
	for i, want := range []float64{0.06, 0.03, 0.06} {
		near(t, "Holm", stats.Holm([]float64{0.04, 0.01, 0.03})[i], want, 1e-12)
	}
}

func TestEstimateJSON(t *testing.T) {
	for want, estimate := range map[string]stats.Estimate{
		`{"value":0,"lo":0,"hi":0.5,"n":4}`:                     {Hi: 0.5, N: 4},
		`{"value":null,"lo":null,"hi":null,"n":4,"why":"none"}`: {N: 4, Why: "none"},
	} {
		got, err := json.Marshal(estimate)
		if err != nil || string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
		var back stats.Estimate
		if err := json.Unmarshal(got, &back); err != nil || back != estimate {
			t.Errorf("read back %+v, %v", back, err)
		}
	}
}
