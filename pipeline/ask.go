package pipeline

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/injectdetx/injectlabel/pipeline/internal/chat"
	"github.com/injectdetx/injectlabel/pipeline/internal/store"
	"github.com/injectdetx/injectlabel/pipeline/llm"
	"github.com/injectdetx/injectlabel/pipeline/screen"
	"github.com/injectdetx/injectlabel/schema"
)

// A question is one item, or one window of it, for one vote.
type question struct {
	item schema.Item
	// itemKey is the whole item's, also for a window.
	itemKey   int64
	vote      int
	metBefore bool
	// settled is true if a person has called the item 1, and only its tags are wanted.
	settled bool
}

// A request is an attempt that is yet to be made.
type request struct {
	store.Attempt
	user string
}

func itemKey(itemHash string) int64 {
	key, _ := strconv.ParseUint(itemHash[:min(len(itemHash), 16)], 16, 64) // a hash is hex
	return int64(key)
}

func (l *Labeller) key(q question, user string) store.Key {
	content := make([]byte, 0, 2048)
	content = append(content, l.remote.profile.Hash...)
	content = binary.AppendVarint(binary.AppendVarint(content, int64(l.cfg.Repeat)), int64(q.vote))
	sum := sha256.Sum256(append(content, user...))
	return store.Key{Item: q.itemKey, Request: int64(binary.BigEndian.Uint64(sum[:]))}
}

const cutOffGrowth = 4

// ask gets a question's judgement: a first try and, if that is faulty, the one
// retry. Each is replayed from the store if it is there, so resuming, duplicates,
// batches and a changed policy are all this one path.
func (l *Labeller) ask(ctx context.Context, q question) (judgement, error) {
	decodings := screen.Decodings(q.item.Text)
	user := l.remote.prompt.User(q.item, decodings)
	if q.settled {
		user = l.remote.prompt.Tagging(user)
	}
	next := request{user: user, Attempt: store.Attempt{Key: l.key(q, user), Profile: l.remote.profile.ID, Try: 1}}
	saved, failure, spent, err := l.recall(next.Key)
	if err != nil {
		return judgement{}, err
	}
	if l.deservesAnotherGo(q.item, decodings, saved) {
		saved = nil
	}

	var best assessment
	for ; next.Try <= 2; next.Try++ {
		// A run asks for an item once: a duplicate takes the first one's failure.
		if len(saved) < next.Try && failure != nil && q.metBefore {
			saved = append(saved, *failure)
		}
		if len(saved) < next.Try {
			made, err := l.send(ctx, q, next)
			switch {
			case made != nil:
				spent.fresh++
				l.charge(&spent, made)
			case err == nil && failure != nil:
				made = failure // postponed, and this is why it is still open
			default:
				return judgement{status: schema.Pending, bill: spent}, err
			}
			saved = append(saved, *made)
		}
		attempt := &saved[next.Try-1]
		spent.attempts++
		latest := l.assess(q.item, decodings, attempt)
		if latest.status == schema.Labelled {
			spent.validAt = cmp.Or(spent.validAt, next.Try)
		}
		// A label with faulty details stands unless the retry gives a label too.
		if latest.status == schema.Labelled || best.status != schema.Labelled {
			best = latest
		}
		next.MaxTokens, next.Fault = attempt.MaxTokens, latest.fault
		if attempt.Outcome == chat.CutOff {
			next.MaxTokens *= cutOffGrowth
			continue
		}
		if latest.fault == "" {
			break
		}
		next.user = l.remote.prompt.Stricter(user, latest.fault)
	}
	best.bill = spent
	return best.judgement, nil
}

// recall returns the saved tries that still stand, a provider's failure in this
// run that came after them, and the price of all that was ever saved.
func (l *Labeller) recall(key store.Key) (tries []store.Attempt, failure *store.Attempt, spent bill, err error) {
	if l.remote.store == nil {
		return nil, nil, spent, nil
	}
	attempts, err := l.remote.store.Attempts(key)
	for i := range attempts {
		attempt := &attempts[i]
		l.charge(&spent, attempt)
		switch failure = nil; {
		case attempt.Outcome == chat.Failed && !attempt.Earlier:
			failure = attempt
		case attempt.Outcome == chat.Failed:
			spent.failedBefore = true
		case attempt.Try == 1:
			tries = append(tries[:0], *attempt)
		case len(tries) > 0:
			tries = append(tries[:1], *attempt)
		}
	}
	return tries, failure, spent, err
}

// deservesAnotherGo reports whether an earlier run's tries ended without a label
// in a way that this run's settings may mend.
func (l *Labeller) deservesAnotherGo(item schema.Item, decodings []schema.Decoding, tries []store.Attempt) bool {
	if len(tries) == 0 {
		return false
	}
	first, last := tries[0], tries[len(tries)-1]
	ended := len(tries) == 2 || last.Outcome == chat.Refused || last.Outcome == chat.TooLong && !divisible(item.Text)
	capGrew := last.Outcome == chat.CutOff && l.remote.client.MaxTokens() > first.MaxTokens
	return ended && last.Earlier && (capGrew || l.cfg.RetryFailed) &&
		!slices.ContainsFunc(tries, func(try store.Attempt) bool { return l.assess(item, decodings, &try).status == schema.Labelled })
}

func (l *Labeller) charge(b *bill, attempt *store.Attempt) {
	cost := l.cfg.Endpoint.Price.Cost(attempt.Usage)
	if attempt.Batched {
		cost *= llm.BatchDiscount
	}
	b.cost, b.unmetered = b.cost+cost, b.unmetered || attempt.Unmetered()
	b.usage.Add(attempt.Usage)
}

// send makes an attempt and saves it. It returns nil if the request is postponed or the run must stop.
func (l *Labeller) send(ctx context.Context, q question, r request) (*store.Attempt, error) {
	if l.postpone == nil {
		if err := l.remote.connect(ctx); err != nil {
			return nil, err
		}
	}
	client := l.remote.client
	r.MaxTokens = cmp.Or(r.MaxTokens, client.MaxTokens())
	var err error
	switch limit := cmp.Or(l.cfg.Settings.ContextTokens, client.ContextTokens(), largestContext); {
	case r.Try == 1 && divisible(q.item.Text) && client.PromptTokens(r.user)+min(r.MaxTokens, limit/8) > limit:
		r.Reply = chat.Reply{Outcome: chat.TooLong, Detail: fmt.Sprintf("not sent: it would not fit a context of %d tokens", limit)}
		if l.postpone != nil {
			return &r.Attempt, nil
		}
	case l.postpone != nil && q.metBefore:
		return nil, nil
	case l.postpone != nil:
		return nil, l.postpone(r)
	default:
		if r.Reply, err = client.Ask(ctx, r.user, r.MaxTokens); err != nil {
			return nil, err
		}
	}
	r.At = time.Now()
	if l.remote.store != nil {
		if err := l.remote.store.Save(&r.Attempt); err != nil {
			return nil, err
		}
	}
	return &r.Attempt, nil
}
