package evals

import (
	"fmt"

	"github.com/injectdetx/injectlabel/evals/internal/table"
)

// listDifferences finds the items on which runs differ, and reads the runs again for their texts and answers.
func (c *Comparison) listDifferences(runs []Run, readings []*reading) error {
	c.Disagreements = []Disagreement{}
	listed, differing := map[string]int{}, map[string]bool{}
	for _, r := range readings {
		for _, id := range r.ids {
			if differing[id] || !runsDiffer(readings, id, r.byID[id]) {
				continue
			}
			if differing[id] = true; len(listed) < r.options.MaxListed {
				listed[id] = len(c.Disagreements)
				c.Disagreements = append(c.Disagreements, Disagreement{ID: id, Answers: make([]Answer, len(runs))})
			}
		}
	}
	if c.Differing = len(differing); c.Differing == 0 {
		return nil
	}
	for i, run := range runs {
		if err := c.fillAnswers(i, run, readings[i], listed); err != nil {
			return fmt.Errorf("%s: %w", run.Name, err)
		}
	}
	return nil
}

func runsDiffer(readings []*reading, id string, it *item) bool {
	for _, r := range readings {
		if other := r.byID[id]; other != nil && other.text == it.text && it.model != noClass && other.model != noClass && other.model != it.model {
			return true
		}
	}
	return false
}

func (c *Comparison) fillAnswers(column int, run Run, r *reading, listed map[string]int) error {
	wanted := map[string]*Disagreement{}
	for id, at := range listed {
		if c.Disagreements[at].Answers[column].Run = run.Name; r.byID[id] != nil {
			wanted[id] = &c.Disagreements[at]
		}
	}
	for record, err := range run.Records {
		if err != nil || len(wanted) == 0 {
			return err
		}
		d := wanted[record.ID]
		if d == nil {
			continue
		}
		delete(wanted, record.ID)
		if it := r.byID[record.ID]; d.Item.ID == "" {
			d.Item, d.Channel = record.Item, record.Channel
			if it.gold < table.Classes {
				d.Gold = labelOfClass[it.gold]
				d.GoldSpans, _ = placeSpans(it.details(it.gold).Spans, record.Text)
			}
		}
		if record.Text == d.Item.Text {
			d.Answers[column] = answerOf(&record)
			d.Answers[column].Run = run.Name
		}
	}
	return nil
}
