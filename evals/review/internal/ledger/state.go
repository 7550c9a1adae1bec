package ledger

import (
	"slices"
	"time"

	"github.com/injectdetx/injectlabel/evals/review/internal/plan"
	"github.com/injectdetx/injectlabel/schema"
)

// State is what a ledger's events add up to.
type State struct {
	// Plan is nil until one is drawn.
	Plan *plan.Plan
	// Reviewers are in the order in which they joined. The owner is one of them.
	Reviewers []*Reviewer

	items     map[string]*plan.Item
	withdrawn map[string]bool
	finished  int
}

// A Reviewer is one person and their work.
type Reviewer struct {
	Name, Secret string
	// Turn counts the reviewer's moves. A page that names an earlier turn is out of date.
	Turn    int
	Batches []*Batch

	// votes holds each track's votes in order; only the last may be unfinished.
	votes map[Track][]*Vote
	// granted is set from the grant of a fresh first batch until it is dealt.
	granted bool
	// lastActive is the time of their last move, and since is when their current item appeared.
	lastActive, since time.Time
}

// A Batch is a run of sample items and plants that one reviewer judges in order.
type Batch struct {
	Gate  bool
	Items []*plan.Item
	// Votes holds the finished votes on the first items.
	Votes []*Vote
	// Passed, once set on a first batch, stays set.
	Passed bool
}

// A Vote is one person's decision on one item.
type Vote struct {
	Reviewer  string
	Track     Track
	Item      string
	Suggested schema.Label
	Label     schema.Label
	Reason    string
	Guide     string

	Finished  bool
	Spans     []schema.Span
	LooksFake bool
	At        time.Time
	Took      time.Duration

	// batch is nil off the sample track.
	batch *Batch
	// order ranks finished votes without trusting the clock.
	order int
}

func newState() *State {
	return &State{items: map[string]*plan.Item{}, withdrawn: map[string]bool{}}
}

// Reviewer finds a reviewer by name, or returns nil.
func (s *State) Reviewer(name string) *Reviewer {
	if at := slices.IndexFunc(s.Reviewers, func(r *Reviewer) bool { return r.Name == name }); at >= 0 {
		return s.Reviewers[at]
	}
	return nil
}

// Item finds a sample item or plant by its hash, or returns nil.
func (s *State) Item(hash string) *plan.Item { return s.items[hash] }

// Started reports whether anyone has a vote on the sample, which fixes the plan.
func (s *State) Started() bool {
	return slices.ContainsFunc(s.Reviewers, func(r *Reviewer) bool { return len(r.votes[Sample]) > 0 })
}

// Votes lists the reviewer's finished votes on a track, whether they count or not.
func (r *Reviewer) Votes(track Track) []*Vote {
	if r.Draft(track) != nil {
		return r.votes[track][:len(r.votes[track])-1]
	}
	return r.votes[track]
}

// Draft returns the vote that the reviewer has begun on a track, or nil.
func (r *Reviewer) Draft(track Track) *Vote {
	if last := r.lastVote(track); last != nil && !last.Finished {
		return last
	}
	return nil
}

func (r *Reviewer) lastVote(track Track) *Vote {
	if votes := r.votes[track]; len(votes) > 0 {
		return votes[len(votes)-1]
	}
	return nil
}

// Current returns the reviewer's next sample item and its batch, or nils when all are done.
func (r *Reviewer) Current() (*plan.Item, *Batch) {
	for _, batch := range r.Batches {
		if !batch.done() {
			return batch.Items[len(batch.Votes)], batch
		}
	}
	return nil, nil
}

// CanUndo reports whether there is a vote to take back. A scored first batch is
// closed, or a reviewer could change answers until it passed.
func (r *Reviewer) CanUndo(track Track) bool {
	last := r.lastVote(track)
	return last != nil && (last.batch == nil || !last.batch.Gate || !last.batch.done())
}

func (b *Batch) done() bool { return len(b.Votes) == len(b.Items) }

// apply changes the state by an event that has passed check.
func (s *State) apply(e Event) {
	r := s.Reviewer(e.Reviewer)
	switch e.Kind {
	case Draw:
		s.adopt(e.Plan)
	case Join:
		s.Reviewers = append(s.Reviewers, &Reviewer{Name: e.Reviewer, Secret: e.Secret, votes: map[Track][]*Vote{}})
	case Grant:
		r.granted = true
	case Withdraw:
		s.withdrawn[e.Item] = true
		for _, r := range s.Reviewers {
			s.settleGate(r)
		}
	case Deal:
		batch := &Batch{Gate: e.Gate}
		for _, hash := range e.Items {
			batch.Items = append(batch.Items, s.items[hash])
		}
		r.Batches, r.granted, r.lastActive, r.since = append(r.Batches, batch), false, e.At, e.At
	case Decide, Finish, Undo:
		s.move(r, e)
	}
}

func (s *State) adopt(p *plan.Plan) {
	s.Plan, s.items = p, map[string]*plan.Item{}
	for _, items := range [][]plan.Item{p.Sample, p.Plants} {
		for i := range items {
			s.items[items[i].Hash] = &items[i]
		}
	}
	for _, r := range s.Reviewers {
		r.Batches = nil
	}
}

func (s *State) move(r *Reviewer, e Event) {
	r.Turn++
	r.lastActive = e.At
	vote := r.lastVote(e.Track)
	switch e.Kind {
	case Decide:
		vote = &Vote{Reviewer: r.Name, Track: e.Track, Item: e.Item, Suggested: e.Suggested, Label: e.Label, Reason: e.Reason, Guide: e.Guide}
		if e.Track == Sample {
			_, vote.batch = r.Current()
		}
		if r.since.IsZero() {
			r.since = e.At
		}
		r.votes[e.Track] = append(r.votes[e.Track], vote)
	case Finish:
		s.finished++
		vote.Finished, vote.Spans, vote.LooksFake, vote.order = true, e.Spans, e.LooksFake, s.finished
		vote.At, vote.Took, r.since = e.At, max(0, e.At.Sub(r.since)), e.At
		if vote.batch != nil {
			vote.batch.Votes = append(vote.batch.Votes, vote)
			s.settleGate(r)
		}
	default:
		r.votes[e.Track] = r.votes[e.Track][:len(r.votes[e.Track])-1]
		if vote.Finished && vote.batch != nil {
			vote.batch.Votes = vote.batch.Votes[:len(vote.batch.Votes)-1]
		}
	}
}
