package evals

import (
	"github.com/injectdetx/injectlabel/evals/stats"
	"github.com/injectdetx/injectlabel/schema"
)

// A Result says how well one run agrees with gold. Parts that the data cannot
// support are nil.
type Result struct {
	Scores
	Accounts
	Design    Design    `json:"design"`
	Confusion Confusion `json:"confusion"`

	// Blind and Suggested score the votes given without and with the model's label in sight.
	Blind     *Scores `json:"blind,omitempty"`
	Suggested *Scores `json:"suggested,omitempty"`

	Slices      []Slicing    `json:"slices"`
	Spans       *SpanScores  `json:"spans,omitempty"`
	Tags        []TagScores  `json:"tags,omitempty"`
	Reviewers   *Reviewers   `json:"reviewers,omitempty"`
	Calibration *Calibration `json:"calibration,omitempty"`
	Thresholds  []Threshold  `json:"thresholds,omitempty"`
	Prevalence  Prevalence   `json:"prevalence"`
	Usage       Usage        `json:"usage"`

	// ExampleIDs names the gold items that repeat an example in the prompt.
	ExampleIDs []string `json:"prompt_example_ids,omitempty"`
	// Disagreements lists the first Options.MaxListed of Scores.Errors.
	Disagreements []Disagreement `json:"disagreements"`
	Warnings      []string       `json:"warnings"`
}

// Scores are the main figures for a set of items. Precision, recall, F1 and the
// false-positive rate are for label 1: they leave gold U out, and count a
// model's U on a gold 1 as a miss.
type Scores struct {
	// N is the number of items scored, and Errors the number that disagree.
	N                 int            `json:"n"`
	Errors            int            `json:"errors"`
	Agreement         stats.Estimate `json:"agreement"`
	Kappa             stats.Estimate `json:"kappa"`
	Precision         stats.Estimate `json:"precision"`
	Recall            stats.Estimate `json:"recall"`
	F1                stats.Estimate `json:"f1"`
	FalsePositiveRate stats.Estimate `json:"false_positive_rate"`
}

// Accounts says what became of every gold item and every row.
type Accounts struct {
	// GoldItems is Scores.N plus Excluded.
	GoldItems int `json:"gold_items"`
	// Excluded counts the gold items that were not scored; Exclusions says why.
	Excluded   int         `json:"excluded"`
	Exclusions []Exclusion `json:"exclusions"`
	// Coverage is the share of gold items that have a label from the model.
	Coverage float64 `json:"coverage"`
	// DifferentText counts the gold items whose text or item_hash is not that of the row
	// with their id. They are scored like any other.
	DifferentText int `json:"different_text"`
	// RowsWithoutGold counts the rows that no gold item names.
	RowsWithoutGold int `json:"rows_without_gold"`
	// Filtered counts the rows that Options left out. No other figure includes them.
	Filtered int `json:"filtered"`
}

// An Exclusion counts gold items that were not scored for one reason.
type Exclusion struct {
	// Reason is "unmatched_id", "tied_votes", "gold_undecidable", "no_model_label",
	// or the status of a row without a label.
	Reason string `json:"reason"`
	Count  int    `json:"count"`
	// IDs names the first few.
	IDs []string `json:"ids"`
}

// Design says how the sample was taken to have been drawn.
type Design struct {
	Classes  int  `json:"classes"`
	Weighted bool `json:"weighted"`
	Strata   int  `json:"strata"`
	// Clusters is 0 when items are taken as independent.
	Clusters int `json:"clusters"`
}

// A Confusion has a row for each gold label and a column for each model label.
type Confusion struct {
	Labels [3]schema.Label `json:"labels"`
	// Counts are items, unweighted.
	Counts [3][3]int `json:"counts"`
	// RowShares estimate each cell's share of its row, with weights.
	RowShares [3][3]stats.Estimate `json:"row_shares"`
}

// A Disagreement is an item on which answers differ from gold or from each other.
type Disagreement struct {
	ID      string         `json:"id"`
	Channel schema.Channel `json:"channel"`
	// Item holds the text and context. JSON leaves it out: the id finds it.
	Item schema.Item `json:"-"`
	// Gold is empty in a comparison without gold.
	Gold      schema.Label  `json:"gold,omitempty"`
	GoldSpans []schema.Span `json:"gold_spans,omitempty"`
	// Answers has one entry for each run.
	Answers []Answer `json:"answers"`
}

// An Answer is what one run's model said of an item.
type Answer struct {
	Run string `json:"run,omitempty"`
	// Label is empty when the run has none; Status then says why.
	Label      schema.Label  `json:"label,omitempty"`
	Status     schema.Status `json:"status,omitempty"`
	Confidence *float64      `json:"confidence,omitempty"`
	Rules      []string      `json:"rules,omitempty"`
	Note       string        `json:"note,omitempty"`
	Spans      []schema.Span `json:"spans,omitempty"`
}

func answerOf(record *schema.Record) Answer {
	answer := Answer{Label: record.ModelLabel, Status: record.Status, Confidence: record.ModelConfidence, Rules: record.Rules}
	if record.LabelledBy != schema.ByHuman {
		answer.Note, answer.Spans = record.Note, record.Spans
	}
	return answer
}
