package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/injectdetx/injectlabel/cmd/internal/cli"
	"github.com/injectdetx/injectlabel/datasets"
	"github.com/injectdetx/injectlabel/pipeline/builtin"
	"github.com/injectdetx/injectlabel/schema"
)

// A trainSet is the examples of some files, and a count of the rows left out.
type trainSet struct {
	examples  []builtin.Example
	excluded  trainExcluded
	byBuiltin int
}

type trainExcluded struct {
	Undecidable int `json:"undecidable"`
	Unlabelled  int `json:"unlabelled"`
}

func (job *trainJob) read(cmd *cobra.Command, paths []string) (*trainSet, error) {
	options, err := job.input.Options()
	if err != nil {
		return nil, err
	}
	set := &trainSet{}
	for _, path := range paths {
		if err := job.readFile(cmd, set, path, options); err != nil {
			return nil, err
		}
	}
	if set.byBuiltin > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "The offline reviewer itself gave %s, so the new model learns its mistakes. Labels from an LLM or from people teach more.\n",
			cli.Plural(set.byBuiltin, "label"))
	}
	const fewestSources = 5
	groups := map[string]bool{}
	for _, e := range set.examples {
		groups[e.Group] = true
	}
	if job.groupColumn == "" && len(groups) < fewestSources {
		for i := range set.examples {
			set.examples[i].Group = ""
		}
	}
	return set, nil
}

func (job *trainJob) readFile(cmd *cobra.Command, set *trainSet, path string, options datasets.Options) error {
	if job.goldColumn == "" && path != "-" {
		labels, err := datasets.OpenLabels(cmd.Context(), path)
		if err == nil {
			defer labels.Close()
			return job.add(set, path, labels.Records(), labels.Meta().Columns, -1, options.Limit)
		}
		if !errors.Is(err, datasets.ErrNotLabels) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	input, err := datasets.Open(cmd.Context(), []string{path}, options)
	if err != nil {
		return err
	}
	defer input.Close()
	for _, note := range input.Notes() {
		fmt.Fprintln(cmd.ErrOrStderr(), note)
	}
	label := trainColumn(input.Columns(), cmp.Or(job.goldColumn, "gold_label"), cmp.Or(job.goldColumn, "label"))
	if label < 0 {
		return fmt.Errorf("%s has no column %q; name the one with the labels with --gold-column, or label the file first", path, cmp.Or(job.goldColumn, "label"))
	}
	return job.add(set, path, input.Records(), input.Columns(), label, 0)
}

// add takes the labels from a source column or, if label is -1, from the records themselves.
func (job *trainJob) add(set *trainSet, path string, records iter.Seq2[schema.Record, error], columns []schema.Column, label, limit int) error {
	group, spans := trainColumn(columns, cmp.Or(job.groupColumn, "source")), trainColumn(columns, "gold_spans", "spans")
	if group < 0 && job.groupColumn != "" {
		return fmt.Errorf("%s has no column %q to group by", path, job.groupColumn)
	}
	rows := 0
	for r, err := range records {
		if rows++; err != nil || limit > 0 && rows > limit {
			return err
		}
		if label >= 0 {
			if r.Label, r.Spans, err = trainGold(trainCell(r, label), trainCell(r, spans)); err != nil {
				return fmt.Errorf("%s: item %.60q: %w", path, r.ID, err)
			}
		}
		switch {
		case r.Label == schema.Undecidable:
			set.excluded.Undecidable++
		case r.Label == "" || strings.TrimSpace(r.Text) == "":
			set.excluded.Unlabelled++
		default:
			set.examples = append(set.examples, builtin.Example{Item: r.Item, Injection: r.Label == schema.Injection, Spans: r.Spans, Group: trainCell(r, group)})
			if strings.HasPrefix(r.LabelledBy, schema.ByBuiltin) {
				set.byBuiltin++
			}
		}
	}
	return nil
}

func trainGold(labelCell, spansCell string) (label schema.Label, spans []schema.Span, err error) {
	label, known := datasets.ParseLabel(labelCell)
	if !known && strings.TrimSpace(labelCell) != "" && labelCell != "NaN" {
		return "", nil, fmt.Errorf("the label %.40q is not 1, 0 or U", labelCell)
	}
	if spansCell != "" && json.Unmarshal([]byte(spansCell), &spans) != nil {
		return "", nil, fmt.Errorf(`the spans %.40q are not a list such as [{"start": 0, "end": 12}]`, spansCell)
	}
	return label, spans, nil
}

// trainColumn finds the first of the names, as the input or a labels file spells it, or gives -1.
func trainColumn(columns []schema.Column, names ...string) int {
	for _, name := range names {
		for _, spelling := range []string{name, strings.TrimPrefix(name, "source_")} {
			if i := slices.IndexFunc(columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, spelling) }); i >= 0 {
				return i
			}
		}
	}
	return -1
}

// trainCell is a string's content or any other value's JSON. It is empty for null.
func trainCell(r schema.Record, column int) (text string) {
	if column < 0 || column >= len(r.Source) || json.Unmarshal(r.Source[column], &text) == nil {
		return text
	}
	return string(r.Source[column])
}
