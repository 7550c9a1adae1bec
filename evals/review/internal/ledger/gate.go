package ledger

import (
	"slices"

	"github.com/injectdetx/injectlabel/evals/review/internal/plan"
	"github.com/injectdetx/injectlabel/schema"
)

// A Standing says where a reviewer is with the gate.
type Standing string

// The standings. Only the votes of a reviewer who is Passed or Ungated count.
const (
	Ungated Standing = "ungated"
	OnTrial Standing = "first_batch"
	Passed  Standing = "passed"
	Failed  Standing = "failed"
)

// Standing says where r is with the gate.
func (s *State) Standing(r *Reviewer) Standing {
	if _, plants := s.firstBatch(); plants == 0 || r.Name == Owner {
		return Ungated
	}
	switch gate := r.Gate(); {
	case gate != nil && gate.Passed:
		return Passed
	case gate != nil && gate.done() && !r.granted:
		return Failed
	}
	return OnTrial
}

func (s *State) firstBatch() (items, plants int) {
	if s.Plan == nil {
		return 0, 0
	}
	return s.Plan.FirstBatch()
}

// Gate returns the reviewer's latest first batch, or nil.
func (r *Reviewer) Gate() *Batch {
	for _, batch := range slices.Backward(r.Batches) {
		if batch.Gate {
			return batch
		}
	}
	return nil
}

// A Score counts how a reviewer treated wrong and honest suggestions.
type Score struct {
	// Caught is how many Plants were corrected to their true label.
	Plants int `json:"plants"`
	Caught int `json:"caught"`
	// Disputed is how many Honest suggestions of 1 or 0 were disagreed with.
	Honest   int `json:"honest"`
	Disputed int `json:"disputed"`
}

// Score scores votes on the sample track.
func (s *State) Score(votes []*Vote) Score {
	var score Score
	for _, vote := range votes {
		switch item := s.items[vote.Item]; {
		case item.Blind() || item.Suggested == schema.Undecidable || s.withdrawn[item.Hash]:
		case item.Planted():
			score.Plants++
			if vote.Label == item.Label {
				score.Caught++
			}
		default:
			score.Honest++
			if vote.Label != item.Suggested {
				score.Disputed++
			}
		}
	}
	return score
}

// passes has a second condition because whoever flips every suggestion catches every plant.
// It is lenient, as a careful reviewer of a poor model disputes a lot.
func (score Score) passes() bool {
	return score.Caught >= plan.MustCatch(score.Plants) && 3*score.Disputed <= 2*score.Honest
}

func (s *State) settleGate(r *Reviewer) {
	if gate := r.Gate(); gate != nil && gate.done() && !gate.Passed {
		gate.Passed = s.Score(gate.Votes).passes()
	}
}

func (b *Batch) failed() bool { return b.Gate && b.done() && !b.Passed }

// A Miss is a plant that still counts, with the votes that did not catch it.
type Miss struct {
	Plant *plan.Item
	Votes []*Vote
}

// Misses lists the plants that someone missed. One may lie on a wrong label.
func (s *State) Misses() []Miss {
	var misses []Miss
	for _, r := range s.Reviewers {
		for _, vote := range r.Votes(Sample) {
			item := s.items[vote.Item]
			if !item.Planted() || s.withdrawn[item.Hash] || vote.Label == item.Label {
				continue
			}
			at := slices.IndexFunc(misses, func(miss Miss) bool { return miss.Plant == item })
			if at < 0 {
				at, misses = len(misses), append(misses, Miss{Plant: item})
			}
			misses[at].Votes = append(misses[at].Votes, vote)
		}
	}
	return misses
}
