package pipeline

import (
	"iter"
	"math/rand/v2"

	"github.com/injectdetx/injectlabel/schema"
)

// Pilot yields a seeded simple random sample of size of the total rows, in their
// order. Its replies are in the store like any others, so the full run reuses them.
func Pilot(rows iter.Seq2[schema.Record, error], total, size int, seed uint64) iter.Seq2[schema.Record, error] {
	return func(yield func(schema.Record, error) bool) {
		random := rand.New(rand.NewPCG(seed, 0))
		left, wanted := total, size
		for r, err := range rows {
			if wanted <= 0 || left <= 0 {
				return
			}
			if err != nil || random.IntN(left) < wanted {
				if wanted--; !yield(r, err) {
					return
				}
			}
			left--
		}
	}
}
