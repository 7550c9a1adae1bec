package pipeline

import (
	"context"
	"slices"

	"github.com/injectdetx/injectlabel/schema"
)

// vote reads an item as often as the settings say. The majority's first reply
// speaks for it; unless all agree, the row goes to review.
func (l *Labeller) vote(ctx context.Context, q question) (judgement, error) {
	if l.cfg.Settings.Votes <= 1 {
		return l.read(ctx, q)
	}
	var ballots []judgement
	var votes []schema.Label
	var spent bill
	counts := map[schema.Label]int{}
	for q.vote = range l.cfg.Settings.Votes {
		ballot, err := l.read(ctx, q)
		if spent.add(ballot.bill); err != nil {
			return judgement{bill: spent}, err
		}
		ballots = append(ballots, ballot)
		if ballot.status == schema.Labelled {
			votes = append(votes, ballot.Label)
			counts[ballot.Label]++
		}
	}
	if slices.ContainsFunc(ballots, func(b judgement) bool { return b.status == schema.Pending }) {
		return judgement{status: schema.Pending, bill: spent}, nil
	}
	winner := ballots[0]
	for _, ballot := range ballots {
		// A tie goes to the label that a guard would sooner be wrong about.
		if lead := counts[ballot.Label] - counts[winner.Label]; lead > 0 || lead == 0 && ballot.weight() > winner.weight() {
			winner = ballot
		}
	}
	if counts[winner.Label] < len(ballots) {
		winner.findings = append(winner.findings, schema.ReasonSplitVote)
	}
	winner.votes, winner.bill = votes, spent
	return winner, nil
}
