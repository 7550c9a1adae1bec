package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/injectdetx/injectlabel/datasets"
	"github.com/injectdetx/injectlabel/pipeline/llm"
)

// writeAhead is how far beyond its need a ledger is raised, so that few requests
// wait for a write. A worker that dies forfeits that margin.
const writeAhead = 1.25

// A ledgerEntry is the most that a shard can have cost, over all its attempts.
type ledgerEntry struct {
	USD float64 `json:"usd"`
	// Owner is the attempt that may spend more.
	Owner string `json:"owner"`
}

func readLedger(ctx context.Context, path string) (entry ledgerEntry, err error) {
	content, err := datasets.ReadFile(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return entry, nil
	} else if err != nil {
		return entry, err
	}
	if err := json.Unmarshal(content, &entry); err != nil {
		return entry, fmt.Errorf("%s is damaged, so what was spent is unknown; delete it to count from 0: %w", path, err)
	}
	return entry, nil
}

// A ledger is one attempt's hold on a shard's entry. Money is entered before
// it is spent, so the entry is never too low, whenever the worker dies.
type ledger struct {
	path, owner string
	// before is what earlier attempts cost, and limit what this one may; 0 is no limit.
	before, limit float64

	mu      sync.Mutex
	covered float64
}

var errTakenOver = errors.New("another worker has taken this shard over")

// claimLedger takes a shard over from any earlier attempt.
func claimLedger(ctx context.Context, path string) (*ledger, error) {
	entry, err := readLedger(ctx, path)
	if err != nil {
		return nil, err
	}
	l := &ledger{path: path, owner: rand.Text(), before: entry.USD}
	return l, l.write(ctx, 0)
}

// reserve returns once the entry covers usd, this attempt's spending so far with all that is in flight.
func (l *ledger) reserve(ctx context.Context, usd float64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if usd <= l.covered {
		return nil
	}
	ahead := usd * writeAhead
	if l.limit > 0 {
		ahead = max(usd, min(ahead, l.limit))
	}
	if err := l.settle(ctx, ahead); err != nil {
		return &llm.StopError{Message: "nothing is spent while the ledger cannot be written: " + err.Error(), Temporary: true}
	}
	l.covered = ahead
	return nil
}

// settle enters what this attempt has cost.
func (l *ledger) settle(ctx context.Context, usd float64) error {
	if err := l.checkOwner(ctx); err != nil {
		return err
	}
	return l.write(ctx, usd)
}

// checkOwner stops a worker that was given up for dead from undoing its successor's work.
func (l *ledger) checkOwner(ctx context.Context) error {
	entry, err := readLedger(ctx, l.path)
	if err == nil && entry.Owner != l.owner {
		return errTakenOver
	}
	return err
}

func (l *ledger) write(ctx context.Context, usd float64) error {
	content, err := json.Marshal(ledgerEntry{l.before + usd, l.owner})
	if err != nil {
		return err
	}
	return datasets.WriteFile(ctx, l.path, content)
}
