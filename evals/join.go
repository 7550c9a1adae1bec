package evals

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"iter"
	"slices"
	"strings"

	"github.com/injectdetx/injectlabel/evals/internal/table"
	"github.com/injectdetx/injectlabel/schema"
)

// An item is a row that has gold, without its text.
type item struct {
	*reference
	// gold is noClass on a tie, and model when the row has no label.
	gold, model table.Class
	// cluster is shared by related items; alone means that it has none.
	cluster    int
	confidence *float64
	// text is a hash, by which runs tell that an id names the same item in both.
	text uint64
	// groups numbers the slices that the item is in.
	groups []int32
	spans  *spanMatch
	tags   *tagMatch
}

const alone = -1

func (it *item) scorable() bool { return it.gold != noClass && it.model != noClass }

// joined is what one pass over a run leaves in memory.
type joined struct {
	options    Options
	references *references
	passes     filter
	clusterOf  column
	clusters   map[string]int
	slicer     *slicer
	examples   *exampleIndex

	items  []item
	corpus corpus
	listed []Disagreement
	// seen marks the references that some row matched.
	seen       []bool
	exclusions []Exclusion
	exampleIDs []string
	// otherItemIDs name one item in gold and another in the labels.
	otherItemIDs []string

	firstRowID                                              string
	withoutGold, filtered, filteredGold, repeated, badSpans int
}

func newJoined(refs *references, options Options) (*joined, error) {
	options.Epsilon, options.MaxListed = cmp.Or(options.Epsilon, defaultEpsilon), cmp.Or(options.MaxListed, defaultMaxListed)
	j := &joined{
		options: options, references: refs, clusters: map[string]int{},
		examples: newExampleIndex(options.Examples, options.Templates),
		seen:     make([]bool, len(refs.items)), listed: []Disagreement{}, exclusions: []Exclusion{},
	}
	return j, j.findColumns()
}

func join(records iter.Seq2[schema.Record, error], refs *references, options Options) (*joined, error) {
	j, err := newJoined(refs, options)
	if err != nil {
		return nil, err
	}
	for record, err := range records {
		if err != nil {
			return nil, err
		}
		j.add(&record)
	}
	if !slices.Contains(j.seen, true) {
		if j.firstRowID == "" {
			return nil, fmt.Errorf("%w: the labels have no rows", ErrNoSharedIDs)
		}
		return nil, fmt.Errorf("%w: the labels have ids such as %q, and gold such as %q; label the input with --id-column, or take gold from a column with --gold-column",
			ErrNoSharedIDs, schema.Excerpt(j.firstRowID, 60), schema.Excerpt(refs.items[0].id(), 60))
	}
	if len(j.items) == 0 {
		return nil, fmt.Errorf("the filters leave out all %d gold items that have a row", j.filteredGold)
	}
	for at, seen := range j.seen {
		if !seen {
			j.exclude(unmatchedID, refs.items[at].id())
		}
	}
	return j, nil
}

func (r *reference) id() string { return r.votes[0].ID }

func (j *joined) findColumns() (err error) {
	if j.passes, err = newFilter(j.options); err != nil {
		return err
	}
	if j.options.ClusterBy != "" {
		if j.clusterOf, err = findColumn(j.options.ClusterBy, j.options); err != nil {
			return err
		}
	}
	j.slicer, err = newSlicer(j.options)
	return err
}

func (j *joined) add(record *schema.Record) {
	j.firstRowID = cmp.Or(j.firstRowID, record.ID)
	at, hasGold := j.references.index[record.ID]
	if hasGold && j.seen[at] {
		j.repeated++
		hasGold = false
	}
	takesPart := j.passes(record)
	if hasGold {
		j.seen[at] = true
		if takesPart && j.examples.repeats(record.Text) {
			j.exampleIDs = append(j.exampleIDs, j.references.items[at].id())
			takesPart = !j.options.ExcludeExamples
		}
	}
	switch {
	case !takesPart:
		j.filtered++
		if hasGold {
			j.filteredGold++
		}
		return
	case hasGold:
		j.match(record, &j.references.items[at])
	default:
		j.withoutGold++
	}
	j.corpus.add(record, j.modelClass(record))
}

func (j *joined) modelClass(record *schema.Record) table.Class {
	return foldUnsure(classOf(record.ModelLabel), j.options.TwoClasses)
}

func foldUnsure(class table.Class, twoClasses bool) table.Class {
	if twoClasses && class == table.Unsure {
		return table.Negative
	}
	return class
}

var textSeed = maphash.MakeSeed()

func (j *joined) newItem(record *schema.Record, ref *reference) item {
	it := item{reference: ref, gold: settle(ref.votes), model: j.modelClass(record), cluster: alone, text: maphash.String(textSeed, record.Text)}
	if j.clusterOf != nil {
		if values := j.clusterOf(record); len(values) > 0 {
			// A hash, since the column may be the text itself.
			it.cluster = number(j.clusters, schema.HashText(strings.Join(values, "\x00")))
		}
	}
	return it
}

func (j *joined) match(record *schema.Record, ref *reference) {
	if slices.ContainsFunc(j.options.GoldFile.Items[record.ID], func(voted schema.GoldItem) bool { return voted.Differs(record) }) {
		j.otherItemIDs = append(j.otherItemIDs, ref.id())
	}
	it := j.newItem(record, ref)
	switch {
	case it.model == noClass && (record.Status == schema.Labelled || record.Status == ""):
		j.exclude(noModelLabel, ref.id())
	case it.model == noClass:
		j.exclude(string(record.Status), ref.id())
	case it.gold == noClass:
		j.exclude(tiedVotes, ref.id())
	case it.gold == table.Unsure && j.options.TwoClasses:
		j.exclude(goldUndecidable, ref.id())
	default:
		j.describe(&it, record)
	}
	j.items = append(j.items, it)
}

// describe takes from a scorable row all that later figures need of it.
func (j *joined) describe(it *item, record *schema.Record) {
	if record.ModelConfidence != nil {
		it.confidence = new(*record.ModelConfidence)
	}
	it.groups = j.slicer.groupsOf(record)
	details := it.details(it.gold)
	goldSpans, bad := placeSpans(details.Spans, record.Text)
	j.badSpans += bad
	// The spans and tags of a row that a person decided are no longer the model's.
	if record.LabelledBy != schema.ByHuman {
		if it.gold == table.Positive {
			it.spans = matchSpans(goldSpans, record.Spans)
		}
		it.tags = matchTags(&details, record, it)
	}
	if it.gold != it.model && len(j.listed) < j.options.MaxListed {
		j.listed = append(j.listed, Disagreement{
			ID: record.ID, Channel: record.Channel, Item: record.Item,
			Gold: labelOfClass[it.gold], GoldSpans: goldSpans, Answers: []Answer{answerOf(record)},
		})
	}
}

func (j *joined) counts(it *item) bool {
	return it.scorable() && (!j.options.TwoClasses || it.gold != table.Unsure)
}

func (j *joined) scored() []*item {
	scored := make([]*item, 0, len(j.items))
	for i := range j.items {
		if j.counts(&j.items[i]) {
			scored = append(scored, &j.items[i])
		}
	}
	return scored
}

// scoreVotes scores the model against the blind votes alone, or the suggested ones.
func (j *joined) scoreVotes(blind bool) *Scores {
	var items []*item
	for i := range j.items {
		if votes := j.items[i].votesBy(blind); votes != nil {
			it := j.items[i]
			if it.gold = settle(votes); j.counts(&it) {
				items = append(items, &it)
			}
		}
	}
	if len(items) == 0 {
		return nil
	}
	return new(score(items, partOfSample))
}
