package review

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/injectdetx/injectlabel/evals/review/internal/ledger"
	"github.com/injectdetx/injectlabel/evals/review/internal/plan"
	"github.com/injectdetx/injectlabel/schema"
)

// A move is one step of a vote. It names the turn and the item that the page
// showed, so a second key press, a second tab or a resent request changes nothing.
type move struct {
	Track ledger.Track `json:"track"`
	Turn  int          `json:"turn"`
	Item  string       `json:"item"`

	Label     schema.Label `json:"label"`
	Reason    string       `json:"reason"`
	Highlight []plan.Range `json:"highlight"`
	LooksFake bool         `json:"looks_fake"`
}

var errStale = errors.New("the page is out of date")

func (s *Server) serveMove(play func(*ledger.Reviewer, move) error) action {
	return func(w http.ResponseWriter, r *http.Request, person *ledger.Reviewer) error {
		m, err := readJSON[move](w, r)
		if err != nil {
			return err
		}
		next, status, err := s.play(r.Context(), person, m, play)
		if err != nil {
			return err
		}
		return writeJSON(w, status, next)
	}
}

func (s *Server) play(ctx context.Context, r *ledger.Reviewer, m move, play func(*ledger.Reviewer, move) error) (view, int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.tracksOf(r), m.Track) {
		return view{}, 0, ledger.Refusal("you have no such track")
	}
	err, status := errStale, http.StatusOK
	if m.Turn == r.Turn {
		err = play(r, m)
	}
	if errors.Is(err, errStale) {
		status = http.StatusConflict
	} else if err != nil {
		return view{}, 0, err
	}
	s.followQueue(ctx)
	next, err := s.view(r, m.Track)
	return next, status, err
}

// itemOf returns the item that a move is about, if it is still r's to judge.
func (s *Server) itemOf(r *ledger.Reviewer, m move) (*itemView, error) {
	if m.Track != ledger.Sample {
		// Any waiting row will do, so that a page left open over a restart can carry on.
		s.placeOf(r, m.Track).showing = m.Item
	}
	item, err := s.current(r, m.Track, s.ledger.Outcomes())
	if err == nil && (item == nil || item.Key != m.Item) {
		err = errStale
	}
	return item, err
}

func (s *Server) decide(r *ledger.Reviewer, m move) error {
	item, err := s.itemOf(r, m)
	if err != nil {
		return err
	}
	return s.ledger.Record(ledger.Event{
		Kind: ledger.Decide, Reviewer: r.Name, Track: m.Track, Item: item.Key,
		Suggested: item.Suggested, Label: m.Label, Reason: strings.TrimSpace(m.Reason), Guide: s.guideHash,
	})
}

func (s *Server) finish(r *ledger.Reviewer, m move) error {
	item, err := s.itemOf(r, m)
	if err != nil {
		return err
	}
	spans, err := plan.Spans(item.Text, m.Highlight)
	if err != nil {
		return ledger.Refusal(err.Error())
	}
	if draft := r.Draft(m.Track); draft != nil && draft.Label == schema.Injection && len(spans) == 0 && item.Text != "" {
		return ledger.Refusal("an injection needs its instruction marked")
	}
	return s.ledger.Record(ledger.Event{Kind: ledger.Finish, Reviewer: r.Name, Track: m.Track, Item: item.Key, Spans: spans, LooksFake: m.LooksFake})
}

func (s *Server) undo(r *ledger.Reviewer, m move) error {
	if votes := r.Votes(m.Track); m.Track != ledger.Sample && r.Draft(m.Track) == nil && len(votes) > 0 {
		s.placeOf(r, m.Track).showing = votes[len(votes)-1].Item
	}
	return s.ledger.Record(ledger.Event{Kind: ledger.Undo, Reviewer: r.Name, Track: m.Track})
}

func (s *Server) skip(r *ledger.Reviewer, m move) error {
	if m.Track == ledger.Sample {
		return ledger.Refusal("skipping would bias the sample")
	}
	if _, err := s.itemOf(r, m); err != nil {
		return err
	}
	own := s.placeOf(r, m.Track)
	own.skipped[m.Item], own.showing = true, ""
	return nil
}
