//go:build soak

package evals

import (
	"fmt"
	"testing"
)

func TestSoakIntervalsCover(t *testing.T) {
	for _, w := range []world{{"2%", 0.02, 0.9, 0.995}, {"10%", 0.1, 0.85, 0.98}, {"50%", 0.5, 0.95, 0.95}} {
		for _, stratified := range []bool{false, true} {
			t.Run(fmt.Sprint(w.name, ",stratified=", stratified), func(t *testing.T) { checkScoreCoverage(t, w, stratified, 1000, 0.92) })
		}
	}
}
