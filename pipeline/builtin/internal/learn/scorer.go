// Package learn fits and runs the scorer of sentences: a weighted mean of a logistic
// regression over hashed features and of a few small neural networks over cues.
// The regression knows wordings; the networks know which cues matter together.
package learn

import "math"

const (
	tableBits = 19
	networks  = 4
	width     = 16 // hidden units of one network
	hidden    = networks * width

	patternValue    = 0.35
	regressionShare = 0.7
)

// Features describes one sentence.
type Features struct {
	// Cues index a small fixed set of facts.
	Cues []uint16
	// Patterns and Words are hashes: of cues and their combinations, and of the wording.
	Patterns, Words []uint32
}

// wordValue keeps a long sentence from outweighing a short one.
func (f *Features) wordValue() float32 {
	return float32(2.5 / math.Sqrt(float64(max(len(f.Words), 18))))
}

// A Scorer gives the log-odds that a sentence is part of an injection.
type Scorer struct {
	// weights holds the regression's table, a row of hidden units for each cue,
	// the units' biases, and their output weights.
	weights []float32
}

const tableSize = 1 << tableBits

func newScorer(cues int) *Scorer { return &Scorer{make([]float32, Size(cues))} }

func slot(hash uint32) int { return int(hash >> (32 - tableBits)) }

func (s *Scorer) row(cue uint16) int { return tableSize + int(cue)*hidden }
func (s *Scorer) biases() int        { return len(s.weights) - 2*hidden }
func (s *Scorer) outputs() int       { return len(s.weights) - hidden }

// Score scores one sentence.
func (s *Scorer) Score(f *Features) float64 {
	units := [hidden]float32(s.weights[s.biases():])
	for _, cue := range f.Cues {
		for i, weight := range (*[hidden]float32)(s.weights[s.row(cue):]) {
			units[i] += weight
		}
	}
	var sum float32
	for i, weight := range (*[hidden]float32)(s.weights[s.outputs():]) {
		sum += max(units[i], 0) * weight
	}
	return float64(s.regression(f)*regressionShare + sum/networks*(1-regressionShare))
}

func (s *Scorer) regression(f *Features) float32 {
	table := (*[tableSize]float32)(s.weights)
	var patterns, words float32
	for _, hash := range f.Patterns {
		patterns += table[slot(hash)]
	}
	for _, hash := range f.Words {
		words += table[slot(hash)]
	}
	return patterns*patternValue + words*f.wordValue()
}

// resolution is the number of steps in a unit of a stored weight.
const resolution = 512

// Weights returns the scorer in the form that FromWeights reads.
func (s *Scorer) Weights() []int16 {
	steps := make([]int16, len(s.weights))
	for i, weight := range s.weights {
		steps[i] = int16(max(math.MinInt16, min(math.Round(float64(weight)*resolution), math.MaxInt16)))
	}
	return steps
}

// Size is the number of weights of a scorer with so many cues.
func Size(cues int) int { return tableSize + (cues+2)*hidden }

// FromWeights restores a scorer.
func FromWeights(steps []int16) *Scorer {
	s := &Scorer{make([]float32, len(steps))}
	for i, step := range steps {
		s.weights[i] = float32(step) / resolution
	}
	return s
}
