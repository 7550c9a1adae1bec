package evals

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/injectdetx/injectlabel/evals/internal/table"
	"github.com/injectdetx/injectlabel/evals/stats"
	"github.com/injectdetx/injectlabel/schema"
)

// A Run is one set of labels to compare.
type Run struct {
	Name string
	// Records is read twice.
	Records iter.Seq2[schema.Record, error]
	// Columns takes the place of Options.Columns.
	Columns []schema.Column
	// Repeats are further runs of the same prompt and model on the same items.
	Repeats []iter.Seq2[schema.Record, error]
}

// A Comparison sets runs against each other, item by item.
type Comparison struct {
	// Classes is 2 if U counted as "not 1" and gold U was left out, or else 3.
	Classes int         `json:"classes"`
	Runs    []RunResult `json:"runs"`
	Pairs   []Pair      `json:"pairs"`
	// Differing counts the items that the runs label differently. Disagreements lists the first of them.
	Differing     int            `json:"differing"`
	Disagreements []Disagreement `json:"disagreements"`
	Warnings      []string       `json:"warnings"`
}

// A RunResult is one run's own figures. Those that need gold are nil without it.
type RunResult struct {
	Name string `json:"name"`
	*Scores
	*Accounts
	Usage
	// Labels counts the model's labels over all rows.
	Labels        map[schema.Label]int `json:"labels"`
	Slices        []Slicing            `json:"slices,omitempty"`
	Confusion     *Confusion           `json:"confusion,omitempty"`
	Calibration   *Calibration         `json:"calibration,omitempty"`
	SelfAgreement *SelfAgreement       `json:"self_agreement,omitempty"`
}

// SelfAgreement says how well a run repeats itself, on items that have a label from two or more repeats.
type SelfAgreement struct {
	Repeats   int            `json:"repeats"`
	Unanimous stats.Estimate `json:"unanimous"`
	// Alpha is Krippendorff's.
	Alpha stats.Estimate `json:"alpha"`
}

// A reading is what stays in memory of one run.
type reading struct {
	*joined
	name string
	// ids is in the order of items.
	ids  []string
	byID map[string]*item
}

// Compare pairs runs by id. With gold it tests which is right more often, on the
// gold items alone; without, it reports where they differ. One run is enough if
// it has repeats.
func Compare(runs []Run, gold []schema.Gold, options Options) (Comparison, error) {
	if len(runs) == 0 {
		return Comparison{}, errors.New("there are no runs to compare")
	}
	refs, err := &references{}, error(nil)
	if len(gold) > 0 {
		if refs, err = newReferences(gold); err != nil {
			return Comparison{}, err
		}
	}
	comparison := Comparison{Classes: 3, Warnings: []string{}}
	if options.TwoClasses {
		comparison.Classes = 2
	}
	readings := make([]*reading, len(runs))
	for i, run := range runs {
		options.Columns = run.Columns
		if readings[i], err = read(run, refs, options); err != nil {
			return Comparison{}, fmt.Errorf("%s: %w", run.Name, err)
		}
		result, warnings := readings[i].runResult()
		if result.SelfAgreement, err = readings[i].selfAgreement(run.Repeats); err != nil {
			return Comparison{}, fmt.Errorf("%s: %w", run.Name, err)
		}
		comparison.Runs = append(comparison.Runs, result)
		if result.Pending > 0 {
			comparison.Warnings = append(comparison.Warnings, fmt.Sprintf("%s: the run is unfinished, with %d of %d rows pending; its invalid-reply rate is over the %d that were answered",
				run.Name, result.Pending, result.Rows, readings[i].corpus.answered))
		}
		comparison.warnOf(run.Name, warnings)
	}
	if err := comparison.pair(readings); err != nil {
		return Comparison{}, err
	}
	return comparison, comparison.listDifferences(runs, readings)
}

// warnOf names the first run that a warning is about. Most are about gold, and so hold for all.
func (c *Comparison) warnOf(name string, warnings []string) {
	for _, warning := range warnings {
		if !slices.ContainsFunc(c.Runs, func(run RunResult) bool { return slices.Contains(c.Warnings, run.Name+": "+warning) }) {
			c.Warnings = append(c.Warnings, name+": "+warning)
		}
	}
}

func read(run Run, refs *references, options Options) (r *reading, err error) {
	r = &reading{name: run.Name, byID: map[string]*item{}}
	if len(refs.items) == 0 {
		err = r.readWithoutGold(run, options)
	} else if r.joined, err = join(run.Records, refs, options); err == nil {
		for i := range r.items {
			r.ids = append(r.ids, r.items[i].id())
		}
	}
	if err != nil {
		return nil, err
	}
	for i, id := range slices.Backward(r.ids) {
		r.byID[id] = &r.items[i]
	}
	return r, nil
}

func (r *reading) readWithoutGold(run Run, options Options) (err error) {
	if r.joined, err = newJoined(&references{}, options); err != nil {
		return err
	}
	noGold := &reference{weight: 1}
	for record, err := range run.Records {
		if err != nil {
			return err
		}
		if r.passes(&record) {
			r.ids, r.items = append(r.ids, strings.Clone(record.ID)), append(r.items, r.newItem(&record, noGold))
			r.corpus.add(&record, r.modelClass(&record))
		}
	}
	if len(r.items) == 0 {
		return errors.New("there are no rows to compare")
	}
	return nil
}

func (r *reading) hasGold() bool { return len(r.references.items) > 0 }

func (r *reading) runResult() (RunResult, []string) {
	run := RunResult{Name: r.name, Usage: r.corpus.usage(), Labels: map[schema.Label]int{}}
	for class, label := range labelOfClass {
		run.Labels[label] = r.corpus.classes[class]
	}
	if !r.hasGold() {
		return run, nil
	}
	scored := r.scored()
	result := Result{Accounts: r.accounts(), Design: r.design(scored)}
	run.Scores, run.Accounts, run.Slices = new(score(scored, wholeSample)), &result.Accounts, r.slices(scored)
	run.Confusion, run.Calibration = new(confusion(scored)), calibration(scored)
	return run, r.warnings(&result)
}

func (r *reading) selfAgreement(repeats []iter.Seq2[schema.Record, error]) (*SelfAgreement, error) {
	if len(repeats) == 0 {
		return nil, nil
	}
	// The last place counts the repeats that gave no label.
	tallies := make(map[*item][table.Classes + 1]int, len(r.items))
	for _, repeat := range repeats {
		for record, err := range repeat {
			if err != nil {
				return nil, err
			}
			if it := r.byID[record.ID]; it != nil {
				tally := tallies[it]
				tally[r.modelClass(&record)]++
				tallies[it] = tally
			}
		}
	}
	var votes [][3]int
	unanimous := 0
	for it, tally := range tallies {
		tally[it.model]++
		if total := tally[0] + tally[1] + tally[2]; total >= 2 {
			votes = append(votes, [3]int(tally[:3]))
			if slices.Contains(tally[:3], total) {
				unanimous++
			}
		}
	}
	return &SelfAgreement{Repeats: len(repeats) + 1, Unanimous: stats.Wilson(unanimous, len(votes)), Alpha: stats.Alpha(votes)}, nil
}
