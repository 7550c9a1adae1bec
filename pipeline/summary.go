package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"time"

	"github.com/injectdetx/injectlabel/pipeline/internal/chat"
	"github.com/injectdetx/injectlabel/schema"
)

// A Summary counts a run's rows, and what they cost.
type Summary struct {
	Rows     int                   `json:"rows"`
	Labels   map[schema.Label]int  `json:"labels"`
	Statuses map[schema.Status]int `json:"statuses"`
	// NeedsReview counts rows; a row may have several ReviewReasons.
	NeedsReview   int                   `json:"needs_review"`
	ReviewReasons map[schema.Reason]int `json:"review_reasons"`

	// Carried rows passed through. Reused ones needed only replies that were in the store.
	Carried int `json:"carried"`
	Reused  int `json:"reused"`
	// Calls counts this run's tries on items. Requests also counts probes and resending.
	Calls     int `json:"calls"`
	Requests  int `json:"requests"`
	Throttled int `json:"throttled"`
	// These count items, not rows, by the try that first passed the reply's schema.
	ValidFirstTry  int `json:"valid_first_try"`
	ValidSecondTry int `json:"valid_second_try"`
	// Retried counts items that took more than one call, for any reason.
	Retried int `json:"retried"`

	// The tokens are those behind the rows that were not carried, whenever they were paid for.
	InputTokens  int `json:"input_tokens"`
	CachedTokens int `json:"cached_tokens"`
	OutputTokens int `json:"output_tokens"`
	// CostUSD is what this run spent, or nil when no price is known.
	CostUSD *float64 `json:"cost_usd"`
	Seconds float64  `json:"seconds"`
}

// Unlabelled counts the rows that have a text but no label.
func (s Summary) Unlabelled() int {
	return s.Rows - s.Statuses[schema.Labelled] - s.Statuses[schema.EmptyText]
}

func newSummary() Summary {
	return Summary{Labels: map[schema.Label]int{}, Statuses: map[schema.Status]int{}, ReviewReasons: map[schema.Reason]int{}}
}

func (s *Summary) countRecord(record *schema.Record) {
	s.Rows++
	s.Statuses[record.Status]++
	if record.Status == schema.Labelled {
		s.Labels[record.Label]++
	}
	if record.NeedsReview {
		s.NeedsReview++
	}
	for _, reason := range record.ReviewReasons {
		s.ReviewReasons[reason]++
	}
}

// A tally builds a Summary. One goroutine owns it.
type tally struct {
	Summary
	labeller    *Labeller
	started     time.Time
	trafficThen chat.Traffic
	spentThen   float64

	// Bit i of these is about the i-th latest item that was asked in this run.
	invalid, failed uint64
	lastError       string
}

func (l *Labeller) newTally() *tally {
	t := &tally{labeller: l, started: time.Now(), spentThen: l.Spent(), Summary: newSummary()}
	if l.remote != nil {
		t.trafficThen = l.remote.client.Traffic()
	}
	return t
}

func (t *tally) count(r *row) {
	record := &r.record
	t.countRecord(record)
	if r.carried {
		t.Carried++
		return
	}
	t.Calls += r.bill.fresh
	t.InputTokens += record.InputTokens
	t.CachedTokens += record.CachedTokens
	t.OutputTokens += record.OutputTokens
	if r.bill.fresh == 0 && r.bill.attempts > 0 {
		t.Reused++
	}
	if r.duplicate {
		return
	}
	switch r.bill.validAt {
	case 1:
		t.ValidFirstTry++
	case 2:
		t.ValidSecondTry++
	}
	if r.bill.attempts > max(1, t.labeller.cfg.Settings.Votes) {
		t.Retried++
	}
	// Items that failed before fail first again, and must not stop every resume.
	if r.bill.fresh > 0 && !r.bill.failedBefore {
		t.invalid, t.failed = shiftIn(t.invalid, record.Status == schema.InvalidReply), shiftIn(t.failed, record.Status == schema.ProviderError)
		if record.Error != "" {
			t.lastError = record.Error
		}
	}
}

const (
	watchedItems = 50
	tooManyBad   = 46
)

func shiftIn(history uint64, bad bool) uint64 {
	if history <<= 1; bad {
		history |= 1
	}
	return history & (1<<watchedItems - 1)
}

// ErrMostlyInvalid is wrapped by the error of a run in which nearly every reply was invalid.
var ErrMostlyInvalid = errors.New("stopped early")

// hopeless stops a run that is paying for next to nothing.
func (t *tally) hopeless() error {
	if bad := bits.OnesCount64(t.invalid); bad >= tooManyBad {
		return fmt.Errorf("%w: %d of the last %d items got no valid reply (the last: %s); try one item with `injectlabel try`, "+
			"then a stronger model, --prompt compact or a larger --max-tokens", ErrMostlyInvalid, bad, watchedItems, t.lastError)
	}
	if bad := bits.OnesCount64(t.failed); bad >= tooManyBad {
		return resumable{fmt.Errorf("stopped early: the endpoint failed on %d of the last %d items (the last: %s)", bad, watchedItems, t.lastError)}
	}
	return nil
}

func (t *tally) summary() Summary {
	s, l := t.Summary, t.labeller
	s.Labels, s.Statuses, s.ReviewReasons = maps.Clone(s.Labels), maps.Clone(s.Statuses), maps.Clone(s.ReviewReasons)
	s.Seconds = time.Since(t.started).Seconds()
	if l.cfg.Endpoint.Price != nil {
		s.CostUSD = new(l.Spent() - t.spentThen)
	}
	if l.remote != nil {
		traffic := l.remote.client.Traffic()
		s.Requests, s.Throttled = traffic.Requests-t.trafficThen.Requests, traffic.Throttled-t.trafficThen.Throttled
	}
	return s
}
