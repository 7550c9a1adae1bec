package review

import (
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/injectdetx/injectlabel/evals"
	"github.com/injectdetx/injectlabel/evals/review/internal/ledger"
	"github.com/injectdetx/injectlabel/evals/review/internal/plan"
	"github.com/injectdetx/injectlabel/evals/stats"
	"github.com/injectdetx/injectlabel/schema"
)

// An overview is the owner's view.
type overview struct {
	Facts     []plan.Fact  `json:"facts"`
	Sample    tally        `json:"sample"`
	Queue     tally        `json:"queue"`
	Conflicts int          `json:"conflicts"`
	Agreement []figure     `json:"agreement"`
	Reviewers []personView `json:"reviewers"`
	Misses    []missView   `json:"misses"`
}

type figure struct {
	Name     string         `json:"name"`
	Estimate stats.Estimate `json:"estimate"`
	// Share is false for a coefficient such as kappa.
	Share bool `json:"share"`
}

type personView struct {
	Link
	Standing      ledger.Standing `json:"standing"`
	Progress      tally           `json:"progress"`
	Score         ledger.Score    `json:"score"`
	QueueVotes    int             `json:"queue_votes"`
	MedianSeconds float64         `json:"median_seconds"`
	TotalSeconds  float64         `json:"total_seconds"`
}

type missView struct {
	Item  *itemView    `json:"item"`
	Label schema.Label `json:"label"`
}

func (s *Server) serveOverview(w http.ResponseWriter, _ *http.Request, owner *ledger.Reviewer) error {
	s.mu.Lock()
	outcomes := s.ledger.Outcomes()
	o := s.overview(owner, outcomes)
	drawn := s.ledger.Plan
	votes, _ := sampleVotes(drawn, outcomes, func(item *plan.Item) (string, bool) { return item.Hash, true })
	s.mu.Unlock()

	// The intervals take many random draws, which no reviewer should wait for.
	var err error
	if o.Agreement, err = s.live.of(drawn, votes); err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, o)
}

func (s *Server) overview(owner *ledger.Reviewer, outcomes map[string]ledger.Outcome) overview {
	o := overview{
		Facts:     s.facts(),
		Sample:    tally{Total: len(s.ledger.Plan.Sample)},
		Queue:     tally{Done: len(s.corpus.queue) - s.queueLeft(owner, outcomes), Total: len(s.corpus.queue)},
		Conflicts: len(s.conflicts(outcomes)),
	}
	for _, item := range s.ledger.Plan.Sample {
		o.Sample.Done += min(1, len(outcomes[item.Hash].On(ledger.Sample)))
	}
	for _, r := range s.ledger.Reviewers {
		if r != owner {
			o.Reviewers = append(o.Reviewers, s.viewOfPerson(r))
		}
	}
	for _, miss := range s.ledger.Misses() {
		item := viewOfItem(miss.Plant.Hash, miss.Plant.Item)
		item.Suggested, item.Votes = miss.Plant.Suggested, viewOfVotes(miss.Votes)
		o.Misses = append(o.Misses, missView{Item: item, Label: miss.Plant.Label})
	}
	return o
}

// longestItem caps the time put down to one item: beyond it the reviewer took a break.
const longestItem = 5 * time.Minute

func (s *Server) viewOfPerson(r *ledger.Reviewer) personView {
	person := personView{
		Link: Link{Name: r.Name, Path: pathOf(r)}, Standing: s.ledger.Standing(r), Progress: s.progress(r, ledger.Sample, nil),
		Score: s.ledger.Score(r.Votes(ledger.Sample)), QueueVotes: len(r.Votes(ledger.Queue)),
	}
	var seconds []float64
	for _, vote := range slices.Concat(r.Votes(ledger.Sample), r.Votes(ledger.Queue)) {
		took := min(vote.Took, longestItem).Seconds()
		seconds, person.TotalSeconds = append(seconds, took), person.TotalSeconds+took
	}
	if slices.Sort(seconds); len(seconds) > 0 {
		person.MedianSeconds = seconds[len(seconds)/2]
	}
	return person
}

// liveAgreement remembers the last figures, as the owner's page asks every few seconds.
type liveAgreement struct {
	mu      sync.Mutex
	votes   []Vote
	figures []figure
}

// of scores the labels that the sample was drawn with against votes whose ids are item hashes.
func (live *liveAgreement) of(drawn *plan.Plan, votes []Vote) ([]figure, error) {
	live.mu.Lock()
	defer live.mu.Unlock()
	if len(votes) == 0 {
		return nil, nil
	}
	if reflect.DeepEqual(votes, live.votes) {
		return live.figures, nil
	}
	var records []schema.Record
	for _, item := range drawn.Sample {
		records = append(records, schema.Record{Item: schema.Item{ID: item.Hash}, Status: schema.Labelled, ModelLabel: item.Label})
	}
	var gold []schema.Gold
	for _, vote := range votes {
		vote.Spans = nil
		gold = append(gold, vote.Gold)
	}
	result, err := evals.Evaluate(evals.Each(records), gold, evals.Options{})
	if err != nil {
		return nil, err
	}
	live.votes, live.figures = votes, figuresOf(result)
	return live.figures, nil
}

func figuresOf(result evals.Result) []figure {
	var figures []figure
	if result.Blind != nil {
		figures = append(figures, figure{"Model and people, blind", result.Blind.Agreement, true})
	}
	if result.Suggested != nil {
		figures = append(figures, figure{"Model and people, suggested", result.Suggested.Agreement, true})
	}
	figures = append(figures,
		figure{"The model’s precision", result.Precision, true},
		figure{"The model’s recall", result.Recall, true},
		figure{"Kappa, all votes", result.Kappa, false})
	if result.Reviewers != nil {
		figures = append(figures, figure{"Alpha between people", result.Reviewers.Alpha, false})
	}
	return figures
}

// An order is the owner's instruction about a reviewer or a plant.
type order struct {
	Reviewer string `json:"reviewer"`
	Item     string `json:"item"`
}

func (s *Server) serveOrder(obey func(order) error) action {
	return func(w http.ResponseWriter, r *http.Request, _ *ledger.Reviewer) error {
		o, err := readJSON[order](w, r)
		if err != nil {
			return err
		}
		s.mu.Lock()
		err = obey(o)
		s.mu.Unlock()
		if err != nil {
			return err
		}
		return writeJSON(w, http.StatusOK, o)
	}
}

func (s *Server) grant(o order) error {
	return s.ledger.Record(ledger.Event{Kind: ledger.Grant, Reviewer: o.Reviewer})
}

func (s *Server) withdraw(o order) error {
	return s.ledger.Record(ledger.Event{Kind: ledger.Withdraw, Item: o.Item})
}

func (s *Server) invite(o order) error {
	name := strings.TrimSpace(o.Reviewer)
	if err := checkName(name); err != nil {
		return err
	}
	return s.join(name)
}
