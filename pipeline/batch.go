package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"
	"time"

	"github.com/injectdetx/injectlabel/pipeline/internal/store"
	"github.com/injectdetx/injectlabel/pipeline/llm"
	"github.com/injectdetx/injectlabel/schema"
)

// BatchOptions shape batches. Zero values take defaults within OpenAI's limits.
type BatchOptions struct {
	MaxLines, MaxBytes int
	// Poll is the longest pause between two looks at a provider's batch.
	Poll time.Duration
}

const (
	defaultBatchLines = 50_000
	// Half of what OpenAI takes, because an upload is held in memory more than once.
	defaultBatchBytes = 100_000_000
	// A line that a provider fails this often is left as a provider error.
	batchFailures = 3
)

// A batchFile is requests in the Batch API's format.
type batchFile struct {
	content  bytes.Buffer
	lines    []store.Attempt
	reserved float64
}

// batches hands the requests that in still needs to flush, a file at a time. It
// leaves out those that skip names, and reports whether the budget held any back.
func (l *Labeller) batches(ctx context.Context, in iter.Seq2[schema.Record, error], opts BatchOptions,
	skip func(customID string) bool, flush func(*batchFile) error) (heldBack bool, err error) {
	if l.remote == nil {
		return false, errNeedsLLM
	}
	if l.remote.store == nil {
		return false, errors.New("batches need a store; name one with --store")
	}
	maxLines, maxBytes := cmp.Or(opts.MaxLines, defaultBatchLines), cmp.Or(opts.MaxBytes, defaultBatchBytes)
	client, committed := l.remote.client, l.Spent()
	file, listed := new(batchFile), map[store.Key]bool{}
	var mu sync.Mutex
	var flushErr error
	_, err = l.WithProgress(nil).postponing(func(r request) error {
		line := client.BatchLine(r.CustomID(), r.user, r.MaxTokens)
		atMost := client.CostAtMost(r.user, r.MaxTokens) * llm.BatchDiscount
		mu.Lock()
		defer mu.Unlock()
		if flushErr != nil || listed[r.Key] || skip(r.CustomID()) {
			return flushErr
		}
		if l.cfg.MaxCost > 0 && committed+atMost > l.cfg.MaxCost {
			heldBack = true
			return nil
		}
		if len(file.lines) >= maxLines || len(file.lines) > 0 && file.content.Len()+len(line) > maxBytes {
			if flushErr = flush(file); flushErr != nil {
				return flushErr
			}
			file = new(batchFile)
		}
		committed, listed[r.Key] = committed+atMost, true
		file.content.Write(line)
		file.lines, file.reserved = append(file.lines, r.Attempt), file.reserved+atMost
		return nil
	}).Run(ctx, in, func(*schema.Record) error { return nil })
	if err == nil && len(file.lines) > 0 {
		err = flush(file)
	}
	return heldBack, err
}

// ExportBatch gives write the requests that in still needs, a file at a time, and
// returns their number. It needs no network.
func (l *Labeller) ExportBatch(ctx context.Context, in iter.Seq2[schema.Record, error], opts BatchOptions, write func(file []byte) error) (int, error) {
	requests := 0
	_, err := l.batches(ctx, in, opts, func(string) bool { return false }, func(file *batchFile) error {
		if err := l.remote.store.OpenBatch(ctx, store.Batch{Profile: l.remote.profile.ID}, file.lines); err != nil {
			return err
		}
		requests += len(file.lines)
		return write(file.content.Bytes())
	})
	return requests, err
}

// Imported counts the lines of a file of batch results.
type Imported struct {
	Replies int `json:"replies"`
	// Failed lines are exported again.
	Failed int `json:"failed"`
	// Unknown lines were imported before, or never exported from this store.
	Unknown int `json:"unknown"`
}

// ImportBatch saves the results of exported requests in the store that they were
// exported from, all or nothing. name is for errors.
func ImportBatch(ctx context.Context, storePath, name string, results io.Reader) (Imported, error) {
	s, err := openExisting(ctx, storePath)
	if err != nil {
		return Imported{}, err
	}
	counts, err := s.CloseBatch(ctx, store.Batch{}, llm.BatchResults(name, results), nil)
	return Imported{counts.Replies, counts.Failed, counts.Unknown}, errors.Join(err, s.Close())
}

// FetchByBatch gets the replies that in needs through the provider's Batch API,
// retries included, and saves them; a run of Offline then gives the records. It
// ranges over in once a round. Called again, it takes up the batches it had begun.
func (l *Labeller) FetchByBatch(ctx context.Context, in iter.Seq2[schema.Record, error], opts BatchOptions) error {
	if l.remote == nil {
		return errNeedsLLM
	}
	if l.remote.server != nil || l.remote.store == nil {
		return errors.New("--batch needs a provider's Batch API and a store; a local: model has no such API")
	}
	submissions := map[string]uint8{}
	for probed := false; ; {
		if err := l.collectBatches(ctx, opts); err != nil {
			return err
		}
		if !probed {
			// The probe settles the dialect and the cap, but a finished job makes no request.
			estimate, err := l.Estimate(ctx, in)
			if err != nil || estimate.Calls == 0 {
				return err
			}
			if err := l.remote.connect(ctx); err != nil {
				return err
			}
			probed = true
		}
		submitted := false
		heldBack, err := l.batches(ctx, in, opts, func(id string) bool { return submissions[id] >= batchFailures }, func(file *batchFile) error {
			submitted = true
			for _, line := range file.lines {
				submissions[line.CustomID()]++
			}
			return l.submitBatch(ctx, file)
		})
		switch {
		case err != nil:
			return err
		case !submitted && heldBack:
			return l.remote.budget.exhausted(l.Spent())
		case !submitted:
			return nil
		}
	}
}

// submitBatch writes its intent first: after a crash, the token finds the batch or shows that there is none.
func (l *Labeller) submitBatch(ctx context.Context, file *batchFile) error {
	batch := store.Batch{Token: "injectlabel-" + rand.Text(), Job: l.cfg.Job, Profile: l.remote.profile.ID, Reserved: file.reserved}
	if err := l.remote.store.OpenBatch(ctx, batch, file.lines); err != nil {
		return err
	}
	id, err := l.remote.client.SubmitBatch(ctx, batch.Token, file.content.Bytes())
	if err != nil {
		return err
	}
	l.cfg.Notify(fmt.Sprintf("Submitted batch %s with %d requests.", id, len(file.lines)))
	return l.remote.store.BatchCreated(batch.Token, id)
}

// collectBatches waits for every open batch and saves its results.
func (l *Labeller) collectBatches(ctx context.Context, opts BatchOptions) error {
	open, err := l.remote.store.Batches(ctx, l.remote.profile.ID)
	if err != nil {
		return err
	}
	replies, rejection := 0, ""
	for _, batch := range open {
		if batch.ProviderID == "" {
			if batch.ProviderID, err = l.remote.client.FindBatch(ctx, batch.Token); err != nil {
				return err
			}
		}
		var status llm.BatchStatus
		if batch.ProviderID != "" {
			if status, err = l.awaitBatch(ctx, batch.ProviderID, cmp.Or(opts.Poll, time.Minute)); err != nil {
				return err
			}
		}
		results, err := l.remote.client.DownloadBatch(ctx, status)
		if err != nil {
			return err
		}
		counts, err := l.remote.store.CloseBatch(ctx, batch, llm.BatchResults("batch "+batch.ProviderID, results), l.cfg.Endpoint.Price)
		if err != nil {
			return err
		}
		replies, rejection = replies+counts.Replies, cmp.Or(status.Failure, rejection)
	}
	if err := l.remote.budget.reload(ctx); err != nil {
		return err
	}
	// A full queue rejects some batches and takes others; then the next round sends the rest.
	if rejection != "" && replies == 0 {
		return resumable{fmt.Errorf("the provider rejected the batch (%s); if its queue is too small, lower --batch-lines", rejection)}
	}
	return nil
}

func (l *Labeller) awaitBatch(ctx context.Context, id string, longestPause time.Duration) (llm.BatchStatus, error) {
	var said string
	for pause := 250 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		status, err := l.remote.client.PollBatch(ctx, id)
		if err != nil {
			return status, err
		}
		if news := fmt.Sprintf("Batch %s is %s: %d of %d done.", id, status.Status, status.Done, status.Total); news != said {
			said = news
			l.cfg.Notify(news)
		}
		if status.Final {
			return status, nil
		}
		select {
		case <-time.After(min(pause, longestPause)):
		case <-ctx.Done():
			return status, ctx.Err()
		}
	}
}
