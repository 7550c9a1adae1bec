package review

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/injectdetx/injectlabel/evals/review/internal/ledger"
	"github.com/injectdetx/injectlabel/evals/review/internal/plan"
	"github.com/injectdetx/injectlabel/schema"
)

// A seat is one person at the queue or the conflicts.
type seat struct {
	name  string
	track ledger.Track
}

// A place is where a seat's person is. It only spreads the work, so it is not saved.
type place struct {
	showing string
	skipped map[string]bool
}

func (s *Server) placeOf(r *ledger.Reviewer, track ledger.Track) *place {
	key := seat{r.Name, track}
	if s.seats[key] == nil {
		s.seats[key] = &place{skipped: map[string]bool{}}
	}
	return s.seats[key]
}

// followQueue keeps a queue-only review up with its file, which the guard
// service replaces as it queues more. If the new file cannot be read, the old one serves on.
func (s *Server) followQueue(ctx context.Context) {
	if len(s.ledger.Plan.Sample) > 0 || !s.corpus.replaced() {
		return
	}
	if newer, err := openCorpus(ctx, s.corpus.path); err == nil {
		_ = s.corpus.labels.Close()
		s.corpus, newer.frame = newer, nil
	}
}

// awaits reports whether a queued row still wants a vote. A row on which the
// model disagrees with a person under a revised guide is asked about again.
func (s *Server) awaits(row queuedRow, outcome ledger.Outcome) bool {
	return len(outcome) == 0 || row.disputed && !outcome.Under(s.guideHash)
}

// hides reports whether the queue keeps an item from r. A reviewer meets the
// sample's items in the sample: the queue would give the model's label away.
func (s *Server) hides(r *ledger.Reviewer, hash string) bool {
	return r.Name != ledger.Owner && s.ledger.Item(hash) != nil
}

// queueLeft takes time by the number of votes, as the queue may be most of a corpus.
func (s *Server) queueLeft(r *ledger.Reviewer, outcomes map[string]ledger.Outcome) int {
	left := len(s.corpus.queue)
	for hash, outcome := range outcomes {
		if row, queued := s.corpus.queued[hash]; queued && !s.awaits(row, outcome) && !s.hides(r, hash) {
			left--
		}
	}
	for _, item := range slices.Concat(s.ledger.Plan.Sample, s.ledger.Plan.Plants) {
		if _, queued := s.corpus.queued[item.Hash]; queued && s.hides(r, item.Hash) {
			left--
		}
	}
	return left
}

// conflicts lists the items that await the owner's ruling and whose text is at hand.
func (s *Server) conflicts(outcomes map[string]ledger.Outcome) []string {
	var hashes []string
	for hash, outcome := range outcomes {
		if outcome.Conflicted() && s.hasText(hash) {
			hashes = append(hashes, hash)
		}
	}
	slices.Sort(hashes)
	return hashes
}

func (s *Server) hasText(hash string) bool {
	_, queued := s.corpus.queued[hash]
	return queued || s.ledger.Item(hash) != nil
}

// waiting yields the items that r could take up next.
func (s *Server) waiting(r *ledger.Reviewer, track ledger.Track, outcomes map[string]ledger.Outcome) iter.Seq[string] {
	if track == ledger.Conflicts {
		return slices.Values(s.conflicts(outcomes))
	}
	return func(yield func(string) bool) {
		for _, hash := range s.corpus.queue {
			if s.awaits(s.corpus.queued[hash], outcomes[hash]) && !s.hides(r, hash) && !yield(hash) {
				return
			}
		}
	}
}

// pickNext keeps r on their item while it waits. Otherwise it takes the first
// that nobody else has on screen and that r has not skipped, if there is one.
func (s *Server) pickNext(r *ledger.Reviewer, track ledger.Track, outcomes map[string]ledger.Outcome) string {
	own := s.placeOf(r, track)
	if s.isWaiting(r, track, own.showing, outcomes) {
		return own.showing
	}
	taken := map[string]bool{}
	for key, other := range s.seats {
		taken[other.showing] = taken[other.showing] || key.track == track
	}
	fallback := ""
	for hash := range s.waiting(r, track, outcomes) {
		if !taken[hash] && !own.skipped[hash] {
			return hash
		}
		fallback = cmp.Or(fallback, hash)
	}
	clear(own.skipped)
	return fallback
}

func (s *Server) isWaiting(r *ledger.Reviewer, track ledger.Track, hash string, outcomes map[string]ledger.Outcome) bool {
	if track == ledger.Conflicts {
		return outcomes[hash].Conflicted() && s.hasText(hash)
	}
	row, queued := s.corpus.queued[hash]
	return queued && s.awaits(row, outcomes[hash]) && !s.hides(r, hash)
}

func (s *Server) currentOffSample(r *ledger.Reviewer, track ledger.Track, outcomes map[string]ledger.Outcome) (*itemView, error) {
	if standing := s.ledger.Standing(r); standing == ledger.OnTrial || standing == ledger.Failed {
		return nil, nil
	}
	own := s.placeOf(r, track)
	switch draft := r.Draft(track); {
	case draft == nil:
	case s.hasText(draft.Item):
		own.showing = draft.Item
		return s.viewOffSample(draft.Item, track, outcomes[draft.Item])
	default:
		// The labels file was replaced in mid-vote, and the row has left the queue.
		if err := s.ledger.Record(ledger.Event{Kind: ledger.Undo, Reviewer: r.Name, Track: track}); err != nil {
			return nil, err
		}
	}
	if own.showing = s.pickNext(r, track, outcomes); own.showing == "" {
		return nil, nil
	}
	return s.viewOffSample(own.showing, track, outcomes[own.showing])
}

func (s *Server) viewOffSample(hash string, track ledger.Track, outcome ledger.Outcome) (*itemView, error) {
	var record schema.Record
	if row, queued := s.corpus.queued[hash]; queued {
		var err error
		if record, err = s.corpus.row(row.index); err != nil {
			return nil, err
		}
	} else {
		record.Item = s.ledger.Item(hash).Item
	}
	shown := viewOfItem(hash, record.Item)
	if track == ledger.Queue {
		shown.Suggested, shown.highlight = record.Label, plan.Ranges(record.Spans)
		shown.Queued = &queuedView{
			ID: record.ID, Reasons: append([]schema.Reason{}, record.ReviewReasons...),
			Confidence: record.Confidence, Note: cmp.Or(record.Note, record.Error),
		}
		return shown, nil
	}
	shown.Votes = viewOfVotes(outcome)
	for _, vote := range outcome {
		if len(vote.Spans) > 0 {
			shown.highlight = plan.Ranges(vote.Spans)
		}
	}
	return shown, nil
}
