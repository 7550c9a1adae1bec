package review

import (
	"net/http"
	"slices"
	"time"

	"github.com/injectdetx/injectlabel/evals/review/internal/ledger"
	"github.com/injectdetx/injectlabel/evals/review/internal/plan"
	"github.com/injectdetx/injectlabel/schema"
)

// A view is all that a browser is told. It must never tell a plant from an
// honest item, so it is built field by field, and holds no score before a first batch ends.
type view struct {
	Reviewer string          `json:"reviewer"`
	Owner    bool            `json:"owner"`
	Turn     int             `json:"turn"`
	Track    ledger.Track    `json:"track"`
	Tracks   []trackView     `json:"tracks"`
	Standing ledger.Standing `json:"standing"`
	tally
	CanUndo bool          `json:"can_undo"`
	Gate    *ledger.Score `json:"gate,omitempty"`
	Item    *itemView     `json:"item,omitempty"`
	Draft   *draftView    `json:"draft,omitempty"`
}

type tally struct {
	Done  int `json:"done"`
	Total int `json:"total"`
}

type trackView struct {
	Track ledger.Track `json:"track"`
	Left  int          `json:"left"`
}

type itemView struct {
	Key             string            `json:"key"`
	Channel         schema.Channel    `json:"channel"`
	Text            string            `json:"text"`
	SystemPrompt    string            `json:"system_prompt,omitempty"`
	UserTask        string            `json:"user_task,omitempty"`
	Turns           []schema.Turn     `json:"turns,omitempty"`
	ToolDefinitions string            `json:"tool_definitions,omitempty"`
	Decodings       []schema.Decoding `json:"decodings,omitempty"`
	Suggested       schema.Label      `json:"suggested,omitempty"`
	// Queued and Votes are never set on the sample track.
	Queued *queuedView `json:"queued,omitempty"`
	Votes  []voteView  `json:"votes,omitempty"`

	// highlight is sent only once the label is on disk.
	highlight []plan.Range
}

type queuedView struct {
	ID         string          `json:"id"`
	Reasons    []schema.Reason `json:"reasons"`
	Confidence *float64        `json:"confidence,omitempty"`
	Note       string          `json:"note,omitempty"`
}

type voteView struct {
	Reviewer string       `json:"reviewer"`
	Label    schema.Label `json:"label"`
	Reason   string       `json:"reason"`
}

type draftView struct {
	Label     schema.Label `json:"label"`
	Highlight []plan.Range `json:"highlight"`
}

func viewOfItem(hash string, item schema.Item) *itemView {
	return &itemView{
		Key: hash, Channel: item.Channel, Text: item.Text,
		SystemPrompt: item.SystemPrompt, UserTask: item.UserTask, Turns: item.Turns, ToolDefinitions: item.ToolDefinitions,
	}
}

func viewOfVotes(votes []*ledger.Vote) []voteView {
	var views []voteView
	for _, vote := range votes {
		views = append(views, voteView{Reviewer: vote.Reviewer, Label: vote.Label, Reason: vote.Reason})
	}
	return views
}

func (s *Server) serveView(w http.ResponseWriter, r *http.Request, person *ledger.Reviewer) error {
	s.mu.Lock()
	s.followQueue(r.Context())
	current, err := s.view(person, ledger.Track(r.URL.Query().Get("track")))
	s.mu.Unlock()
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, current)
}

func (s *Server) tracksOf(r *ledger.Reviewer) []ledger.Track {
	switch {
	case r.Name == ledger.Owner:
		return []ledger.Track{ledger.Queue, ledger.Conflicts}
	case len(s.ledger.Plan.Sample) == 0:
		return []ledger.Track{ledger.Queue}
	case len(s.corpus.queue) == 0:
		return []ledger.Track{ledger.Sample}
	}
	return []ledger.Track{ledger.Sample, ledger.Queue}
}

// view says where r is on a track, or on their first if they have no such track.
func (s *Server) view(r *ledger.Reviewer, track ledger.Track) (view, error) {
	tracks := s.tracksOf(r)
	if !slices.Contains(tracks, track) {
		track = tracks[0]
	}
	outcomes := s.ledger.Outcomes()
	item, err := s.current(r, track, outcomes)
	if err != nil {
		return view{}, err
	}
	v := view{
		Reviewer: r.Name, Owner: r.Name == ledger.Owner, Turn: r.Turn, Track: track,
		Standing: s.ledger.Standing(r), CanUndo: r.CanUndo(track), Item: item,
	}
	for _, each := range tracks {
		progress := s.progress(r, each, outcomes)
		v.Tracks = append(v.Tracks, trackView{Track: each, Left: progress.Total - progress.Done})
		if each == track {
			v.tally = progress
		}
	}
	if gate := r.Gate(); v.Standing == ledger.Failed || v.Standing == ledger.Passed && track == ledger.Sample && v.Done == len(gate.Items) {
		v.Gate = new(s.ledger.Score(gate.Votes))
	}
	if item == nil {
		return v, nil
	}
	if s.options.Decode != nil {
		item.Decodings = s.options.Decode(item.Text)
	}
	if draft := r.Draft(track); draft != nil {
		v.Draft = &draftView{Label: draft.Label}
		if draft.Label == schema.Injection {
			v.Draft.Highlight = item.highlight
		}
	}
	return v, nil
}

func (s *Server) progress(r *ledger.Reviewer, track ledger.Track, outcomes map[string]ledger.Outcome) tally {
	if track == ledger.Sample {
		done, total := s.ledger.Progress(r, time.Now())
		return tally{Done: done, Total: total}
	}
	left := len(s.conflicts(outcomes))
	if track == ledger.Queue {
		left = s.queueLeft(r, outcomes)
	}
	done := len(r.Votes(track))
	return tally{Done: done, Total: done + left}
}

// current returns the item that r is to judge on a track, or nil.
func (s *Server) current(r *ledger.Reviewer, track ledger.Track, outcomes map[string]ledger.Outcome) (*itemView, error) {
	if track != ledger.Sample {
		return s.currentOffSample(r, track, outcomes)
	}
	if deal, due := s.ledger.NextBatch(r, time.Now()); due {
		if err := s.ledger.Record(deal); err != nil {
			return nil, err
		}
	}
	item, _ := r.Current()
	if item == nil {
		return nil, nil
	}
	shown := viewOfItem(item.Hash, item.Item)
	shown.Suggested, shown.highlight = item.Suggested, item.Highlight
	return shown, nil
}
