package review

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/injectdetx/injectlabel/datasets"
	"github.com/injectdetx/injectlabel/evals/review/internal/ledger"
	"github.com/injectdetx/injectlabel/evals/review/internal/plan"
	"github.com/injectdetx/injectlabel/schema"
)

// A corpus is a labels file with an index of its rows, and none of their text.
type corpus struct {
	path   string
	labels *datasets.Labels
	// opened identifies the file as it was; it is nil for one that is not on this machine.
	opened os.FileInfo

	// frame holds the rows that can be sampled: all with a label from the model.
	// Hard ones too, or the sample would flatter the model.
	frame []plan.Row
	// drift says how the file differs from the one that the sample was drawn from.
	drift string

	needReview int
	// queue lists the distinct items that need review, those with a label first.
	queue  []string
	queued map[string]queuedRow
	// recent keeps the queue's rows that are on screen, as each is asked for at every step.
	recent map[int]schema.Record
}

type queuedRow struct {
	index int
	// disputed marks a person's label that the model has since disagreed with.
	disputed bool
}

var indexColumns = []string{
	"item_hash", "channel", "label", "confidence", "model_label", "needs_review", "review_reasons", "screen_verdict", "labelled_by",
}

var inputLabels = map[string]schema.Label{
	"1": schema.Injection, `"1"`: schema.Injection, "true": schema.Injection,
	"0": schema.Benign, `"0"`: schema.Benign, "false": schema.Benign, `"U"`: schema.Undecidable,
}

// withInputLabel adds the input's own label, if it had one, to the columns to
// index. It serves only as a second opinion on where to plant.
func withInputLabel(source []schema.Column) (columns []string, read func(*schema.Record) schema.Label) {
	for _, name := range []string{"gold_label", "label"} {
		if at := slices.IndexFunc(source, func(column schema.Column) bool { return column.Name == name }); at >= 0 {
			return append(slices.Clone(indexColumns), "source_"+name), func(r *schema.Record) schema.Label { return inputLabels[string(r.Source[at])] }
		}
	}
	return indexColumns, func(*schema.Record) schema.Label { return "" }
}

func openCorpus(ctx context.Context, path string) (*corpus, error) {
	opened, _ := os.Stat(path) // OpenLabels reports what is wrong with a path
	labels, err := datasets.OpenLabels(ctx, path)
	if err != nil {
		return nil, err
	}
	c := &corpus{path: path, labels: labels, opened: opened, queued: map[string]queuedRow{}, recent: map[int]schema.Record{}}
	if err := c.index(ctx); err != nil {
		_ = labels.Close()
		return nil, err
	}
	return c, nil
}

func (c *corpus) index(ctx context.Context) error {
	var unlabelled []string
	c.frame = make([]plan.Row, 0, min(c.labels.Len(), 1<<20))
	columns, secondOpinion := withInputLabel(c.labels.Meta().Columns)
	index := -1
	for record, err := range c.labels.Scan(columns...) {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		index++
		if record.ModelLabel != "" {
			trust := plan.TrustOf(&record, secondOpinion(&record))
			c.frame = append(c.frame, plan.Row{Index: index, Hash: record.ItemHash, Channel: record.Channel, Label: record.ModelLabel, Trust: trust})
		}
		// Tags are the model's work, not a person's.
		if !record.NeedsReview || slices.Equal(record.ReviewReasons, []schema.Reason{schema.ReasonTagsPending}) {
			continue
		}
		c.needReview++
		if _, repeat := c.queued[record.ItemHash]; repeat {
			continue
		}
		c.queued[record.ItemHash] = queuedRow{index: index, disputed: slices.Contains(record.ReviewReasons, schema.ReasonHumanDisagrees)}
		if record.Label == "" {
			unlabelled = append(unlabelled, record.ItemHash)
		} else {
			c.queue = append(c.queue, record.ItemHash)
		}
	}
	c.queue = append(c.queue, unlabelled...)
	return nil
}

func (c *corpus) fetch(indexes []int) ([]schema.Record, error) { return c.labels.Fetch(indexes...) }

func (c *corpus) row(index int) (schema.Record, error) {
	const mostRecent = 64
	if record, ok := c.recent[index]; ok {
		return record, nil
	}
	records, err := c.labels.Fetch(index)
	if err != nil {
		return schema.Record{}, err
	}
	if len(c.recent) >= mostRecent {
		clear(c.recent)
	}
	c.recent[index] = records[0]
	return records[0], nil
}

// forgetFrame frees the frame, after noting how it differs from the plan's.
func (c *corpus) forgetFrame(state *ledger.State) {
	defer func() { c.frame = nil }()
	if !state.Started() {
		return
	}
	drawnFrom, present, relabelled := 0, map[string]bool{}, map[string]bool{}
	for _, stratum := range state.Plan.Strata {
		drawnFrom += stratum.Rows
	}
	for _, row := range c.frame {
		if item := state.Item(row.Hash); item != nil && !item.Planted() {
			present[row.Hash] = true
			if item.Label != row.Label {
				relabelled[row.Hash] = true
			}
		}
	}
	if gone := len(state.Plan.Sample) - len(present); gone > 0 || len(relabelled) > 0 || len(c.frame) != drawnFrom {
		c.drift = fmt.Sprintf("the file has %d labelled rows now; of the sample, %d have another label and %d are gone. The sample stays as drawn, and speaks for the rows it was drawn from",
			len(c.frame), len(relabelled), gone)
	}
}

// replaced reports whether another file has taken this one's place.
func (c *corpus) replaced() bool {
	now, err := os.Stat(c.path)
	return err == nil && c.opened != nil && (!now.ModTime().Equal(c.opened.ModTime()) || now.Size() != c.opened.Size())
}

// currentIDs finds the ids that the sample's items have in a labels file. Of
// rows with the same content, it prefers the one that was drawn.
func currentIDs(ctx context.Context, path string, state *ledger.State) (map[string]string, error) {
	labels, err := datasets.OpenLabels(ctx, path)
	if err != nil {
		return nil, err
	}
	defer labels.Close()
	ids := map[string]string{}
	for record, err := range labels.Scan("id", "item_hash") {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		if item := state.Item(record.ItemHash); item != nil && (ids[item.Hash] == "" || record.ID == item.ID) {
			ids[item.Hash] = record.ID
		}
	}
	return ids, nil
}
