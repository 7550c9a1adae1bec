package pipeline

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/injectdetx/injectlabel/pipeline/internal/chat"
	"github.com/injectdetx/injectlabel/pipeline/internal/store"
	"github.com/injectdetx/injectlabel/schema"
)

// A line that a provider fails this often in one run is left without a label.
const batchFailures = 3

// FetchByBatch gets the replies that in needs through the provider's Batch API,
// retries included, and saves them; a run of Offline then gives the records. It
// ranges over in once a round. Called again, it takes up the batches it had begun.
// Of the Summary, only what concerns calls, cost and time is set.
func (l *Labeller) FetchByBatch(ctx context.Context, in iter.Seq2[schema.Record, error], opts BatchOptions) (Summary, error) {
	if l.remote == nil || l.remote.server != nil || l.remote.store == nil {
		return Summary{}, errors.New("--batch needs a hosted model and a store; builtin and local: models have no Batch API")
	}
	open, err := l.remote.store.Batches(ctx, l.remote.profile.ID)
	if err != nil {
		return Summary{}, err
	}
	t := l.newTally()
	for _, batch := range open {
		if batch.Job == l.cfg.Job {
			t.spentThen -= batch.Reserved // its real cost falls to the run that collects it
		}
	}
	err = l.batchRounds(ctx, in, opts, t)
	return t.summary(), err
}

// OpenBatches counts the provider's batches that FetchByBatch has begun and not
// collected. Run would pay for their items again.
func (l *Labeller) OpenBatches(ctx context.Context) (int, error) {
	if l.remote == nil || l.remote.store == nil {
		return 0, nil
	}
	open, err := l.remote.store.Batches(ctx, l.remote.profile.ID)
	return len(open), err
}

func (l *Labeller) batchRounds(ctx context.Context, in iter.Seq2[schema.Record, error], opts BatchOptions, t *tally) error {
	estimate, err := l.Estimate(ctx, in)
	if err != nil {
		return err
	}
	t.Reused = estimate.Reused
	// The probe settles the dialect and the cap, but a finished job makes no request.
	if estimate.Calls > 0 {
		if err := l.remote.connect(ctx); err != nil {
			return err
		}
	}
	submissions := map[string]uint8{}
	for {
		if err := l.collectBatches(ctx, opts, t); err != nil {
			return err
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
func (l *Labeller) collectBatches(ctx context.Context, opts BatchOptions, t *tally) error {
	open, err := l.remote.store.Batches(ctx, l.remote.profile.ID)
	if err != nil {
		return err
	}
	replies, rejection, quotaSpent := 0, "", false
	for _, batch := range open {
		if batch.ProviderID == "" {
			if batch.ProviderID, err = l.remote.client.FindBatch(ctx, batch.Token); err != nil {
				return err
			}
		}
		var status chat.BatchStatus
		if batch.ProviderID != "" {
			if status, err = l.awaitBatch(ctx, batch.ProviderID, cmp.Or(opts.Poll, time.Minute)); err != nil {
				return err
			}
		}
		results, err := l.remote.client.DownloadBatch(ctx, status)
		if err != nil {
			return err
		}
		counts, err := l.remote.store.CloseBatch(ctx, batch, chat.BatchResults("batch "+batch.ProviderID, results), l.cfg.Endpoint.Price)
		if err != nil {
			return err
		}
		t.Calls += counts.Replies
		quotaSpent = quotaSpent || counts.QuotaSpent
		replies, rejection = replies+counts.Replies, cmp.Or(status.Failure, rejection)
	}
	if err := l.remote.budget.reload(ctx); err != nil {
		return err
	}
	if quotaSpent {
		return resumable{errors.New("the provider says that the quota is spent; top it up or wait for it to renew")}
	}
	// A full queue rejects some batches and takes others; then the next round sends the rest.
	if rejection != "" && replies == 0 {
		return resumable{fmt.Errorf("the provider rejected the batch (%s); if its queue is too small, lower --batch-lines", rejection)}
	}
	return nil
}

func (l *Labeller) awaitBatch(ctx context.Context, id string, longestPause time.Duration) (chat.BatchStatus, error) {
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
