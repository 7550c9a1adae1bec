// Package evals measures a model's labels against reference labels, and runs
// against each other. It is always a record's ModelLabel that is scored, so a
// person's correction is never scored against itself.
package evals

import (
	"errors"
	"iter"

	"github.com/injectdetx/injectlabel/schema"
)

// Options tune an evaluation. The zero value is ready to use.
type Options struct {
	// Columns describes Record.Source. It is a labels file's Meta.Columns.
	Columns []schema.Column
	// GoldFile lets By, ClusterBy and conditions name the gold file's columns, where
	// the records have none of that name, and tells when an id names another item there.
	GoldFile schema.GoldFile
	// By names columns to slice the figures by, besides channel and rule.
	By []string
	// ClusterBy names a column whose equal values mark related items.
	ClusterBy string
	// A row takes part if it meets every Where and no Exclude.
	Where, Exclude []Condition

	// Examples and Templates are texts that the model saw in its prompt. Gold
	// items that repeat an example, or that stand in a template, are reported.
	Examples, Templates []string
	// ExcludeExamples leaves those items out of the figures.
	ExcludeExamples bool

	// TwoClasses scores "1" against "not 1" and leaves gold U out.
	TwoClasses bool
	// Epsilon is the lead over the model that the alt-test allows people; 0 means 0.1.
	Epsilon float64
	// MaxListed caps the disagreements that are listed with their text; 0 means 500.
	MaxListed int
}

const (
	defaultEpsilon   = 0.1
	defaultMaxListed = 500
)

// ErrNoSharedIDs means that the two sides have no item in common.
var ErrNoSharedIDs = errors.New("no shared ids")

// Evaluate scores records against gold, joined by id. It reads records once and
// keeps no text but that of the disagreements it lists.
//
// Gold may hold several votes for an item: an adjudicated one settles it, or
// else the majority. Ties, unmatched ids and rows without a label are counted,
// never scored.
func Evaluate(records iter.Seq2[schema.Record, error], gold []schema.Gold, options Options) (Result, error) {
	references, err := newReferences(gold)
	if err != nil {
		return Result{}, err
	}
	joined, err := join(records, references, options)
	if err != nil {
		return Result{}, err
	}
	return joined.result(), nil
}

// Each yields records that are already in memory.
func Each(records []schema.Record) iter.Seq2[schema.Record, error] {
	return func(yield func(schema.Record, error) bool) {
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	}
}

func (j *joined) result() Result {
	scored := j.scored()
	result := Result{
		Scores:        score(scored, wholeSample),
		Confusion:     confusion(scored),
		Accounts:      j.accounts(),
		Usage:         j.corpus.usage(),
		Design:        j.design(scored),
		Slices:        j.slices(scored),
		Spans:         spanScores(scored),
		Tags:          j.tagScores(scored),
		Reviewers:     j.reviewers(),
		Calibration:   calibration(scored),
		Thresholds:    j.thresholds(scored),
		Prevalence:    j.prevalence(),
		ExampleIDs:    j.exampleIDs,
		Disagreements: j.listed,
	}
	result.Blind, result.Suggested = j.scoreVotes(true), j.scoreVotes(false)
	result.Warnings = j.warnings(&result)
	return result
}
