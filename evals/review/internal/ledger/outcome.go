package ledger

import (
	"cmp"
	"slices"
)

// An Outcome is the votes that count on one item, oldest first. None is on a plant.
type Outcome []*Vote

// Outcomes gathers the votes that count, by item_hash.
func (s *State) Outcomes() map[string]Outcome {
	var votes []*Vote
	for _, r := range s.Reviewers {
		votes = append(append(votes, r.Votes(Queue)...), r.Votes(Conflicts)...)
		for _, batch := range r.Batches {
			for i, vote := range batch.Votes[:batch.counted()] {
				if !batch.Items[i].Planted() {
					votes = append(votes, vote)
				}
			}
		}
	}
	slices.SortFunc(votes, func(a, b *Vote) int { return cmp.Compare(a.order, b.order) })
	outcomes := map[string]Outcome{}
	for _, vote := range votes {
		outcomes[vote.Item] = append(outcomes[vote.Item], vote)
	}
	return outcomes
}

// On keeps the votes cast on the given tracks.
func (o Outcome) On(tracks ...Track) Outcome {
	return slices.DeleteFunc(slices.Clone(o), func(vote *Vote) bool { return !slices.Contains(tracks, vote.Track) })
}

// Decision returns the vote that speaks for the item, or nil while its votes
// conflict. The owner's ruling settles all before it, and a person's later vote
// replaces their earlier one.
func (o Outcome) Decision() *Vote {
	var decision *Vote
	heard := map[string]bool{}
	for _, vote := range slices.Backward(o) {
		switch {
		case heard[vote.Reviewer]:
		case decision == nil:
			decision = vote
		case vote.Label != decision.Label:
			return nil
		}
		heard[vote.Reviewer] = true
		if vote.Track == Conflicts {
			if vote.Label == decision.Label {
				return vote
			}
			break
		}
	}
	return decision
}

// Under reports whether any vote was cast with this guide on the page.
func (o Outcome) Under(guideHash string) bool {
	return slices.ContainsFunc(o, func(vote *Vote) bool { return vote.Guide == guideHash })
}

// Conflicted reports whether the item waits for the owner's ruling.
func (o Outcome) Conflicted() bool { return len(o) > 0 && o.Decision() == nil }

// Uncounted is how many finished votes are in first batches that have not passed.
func (s *State) Uncounted() int {
	n := 0
	for _, r := range s.Reviewers {
		for _, batch := range r.Batches {
			n += len(batch.Votes) - batch.counted()
		}
	}
	return n
}
