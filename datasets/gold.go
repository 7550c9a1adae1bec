package datasets

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/injectdetx/injectlabel/datasets/internal/table"
	"github.com/injectdetx/injectlabel/schema"
)

// GoldOptions say how to read people's labels. The zero value finds out all that it can.
type GoldOptions struct {
	FileOptions
	// LabelColumn has the gold label; the default is gold_label, then label. In
	// a labels file it is an input's column, with or without its source_ prefix.
	LabelColumn string
	// IDColumn has the item's id; the default is id.
	IDColumn string
	// LabelMap translates the file's own label values, in any letter case.
	// A value that it maps to "" counts as no label.
	LabelMap map[string]schema.Label
	// Labels is the path of the labels that the gold is for. With it, a gold file
	// that has texts but no ids gets the ids of the rows with the same texts,
	// and GoldSet.File has Items.
	Labels string
	// Columns names further columns to keep in GoldSet.File, as the file has them
	// or with gold_ before them. Those that it lacks are passed over.
	Columns []string
}

// A GoldSet is the content of a gold file.
type GoldSet struct {
	// Labels has one entry for each row with a label, in order. Reviewers may share an id.
	Labels []schema.Gold
	// File has what else the rows with a label say.
	File schema.GoldFile
	// Unlabelled counts the rows whose label is empty.
	Unlabelled int
	// Notes tells the user, a line each, of the choices made. They are safe for a terminal.
	Notes []string
}

// ReadGold returns the Labels of ReadGoldSet.
func ReadGold(ctx context.Context, path string, opts GoldOptions) ([]schema.Gold, error) {
	set, err := ReadGoldSet(ctx, path, opts)
	return set.Labels, err
}

// ReadGoldSet reads people's labels from anything that Open reads. From a labels
// file it reads the columns that came with the input, or else people's decisions.
func ReadGoldSet(ctx context.Context, path string, opts GoldOptions) (GoldSet, error) {
	files, notes, err := findFiles(ctx, []string{path}, opts.Stdin)
	defer func() {
		for _, f := range files {
			_ = f.close()
		}
	}()
	reader := goldReader{options: opts, set: GoldSet{Notes: notes}}
	reader.set.File = schema.GoldFile{Columns: map[string]map[string][]json.RawMessage{}, Items: map[string][]schema.GoldItem{}}
	for i := 0; i < len(files) && err == nil; i++ {
		err = reader.read(ctx, files[i])
	}
	switch {
	case err != nil:
		return GoldSet{}, reader.bad.soFar(err)
	case reader.bad.count > 0:
		return GoldSet{}, errors.New(reader.bad.list())
	case len(reader.set.Labels) == 0:
		return GoldSet{}, fmt.Errorf("%s: no row has a gold label", path)
	}
	for i, note := range reader.set.Notes {
		reader.set.Notes[i] = schema.Printable(note)
	}
	return reader.set, nil
}

// The parts of a gold row.
const (
	goldID = iota
	goldLabel
	goldText
	goldSpans
	goldDirection
	goldObjectives
	goldTechniques
	goldAttributes
	goldReviewer
	goldAdjudicated
	goldWeight
	goldStratum
	goldBlind
	goldItemHash
	// goldBy is a labels file's labelled_by, when its own rows are the gold.
	goldBy
	goldParts
)

// goldNames has each part's names, best first. Each is tried with gold_ before it first.
var goldNames = [goldParts][]string{
	goldID: {"id", "item_id"}, goldLabel: {"label", "human_label", "gold", "true_label", "ground_truth", "is_injection"},
	goldSpans: {"spans"}, goldDirection: {"direction"},
	goldObjectives: {"objectives"}, goldTechniques: {"techniques"}, goldAttributes: {"attributes"},
	goldReviewer: {"reviewer", "annotator", "rater"}, goldAdjudicated: {"adjudicated"},
	goldWeight: {"weight", "sampling_weight"}, goldStratum: {"stratum"}, goldBlind: {"blind"},
	goldItemHash: {"item_hash"},
}

type goldReader struct {
	options GoldOptions
	set     GoldSet
	bad     badRows
	texts   *textIndex
}

func (g *goldReader) isKnown(name string) bool {
	known := slices.Concat(goldNames[goldID], goldNames[goldLabel], []string{"gold_label", "text", g.options.LabelColumn, g.options.IDColumn})
	return name != "" && findName(known, name) != ""
}

func (g *goldReader) read(ctx context.Context, f *file) error {
	if err := f.detect(ctx, g.options.table(g.isKnown)); err != nil {
		return err
	}
	s, err := f.glimpse(ctx)
	if err != nil || len(s.names) == 0 {
		return err
	}
	if f.table.Declared == nil {
		// Spans or a reviewer may first appear on any row.
		s.names = allNames(ctx, f, s.names)
	}
	columns, err := g.choose(ctx, f.table, s.names)
	if err != nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	parts := map[string][]int{}
	for part, name := range columns {
		if name != "" {
			parts[name] = append(parts[name], part)
		}
	}
	kept := g.chooseKept(s.names)
	f.table.Skip = func(name string) bool { return parts[name] == nil && kept[name] == nil }
	err = f.readRows(ctx, func(row *table.Row) bool {
		var values [goldParts][]byte
		for _, c := range row.Cells {
			for _, part := range parts[c.Name] {
				values[part] = c.Value
			}
		}
		fault, before := row.Fault, len(g.set.Labels)
		if fault == nil {
			fault = g.add(&values, &columns)
		}
		if len(g.set.Labels) > before {
			g.keep(g.set.Labels[before].ID, row, &values, kept)
		}
		if fault != nil {
			_ = g.bad.add(f.table, row, fault) // it has no file to fail on
		}
		return ctx.Err() == nil
	})
	return errors.Join(err, ctx.Err())
}

func allNames(ctx context.Context, f *file, names []string) []string {
	_ = f.readRows(ctx, func(row *table.Row) bool { // the reading that follows reports errors
		for _, c := range row.Cells {
			if !slices.Contains(names, c.Name) {
				names = append(names, c.Name)
			}
		}
		return len(names) <= table.MaxColumns && ctx.Err() == nil
	})
	return names
}

// findGold returns the column of each part, among those whose names start with prefix.
func findGold(names []string, prefix string) (columns [goldParts]string) {
	for part, usual := range goldNames {
		for _, name := range slices.Backward(usual) {
			for _, spelling := range []string{name, "gold_" + name} {
				if found := findName(names, prefix+spelling); found != "" {
					columns[part] = found
				}
			}
		}
	}
	return columns
}

func (g *goldReader) choose(ctx context.Context, t *table.Table, names []string) (columns [goldParts]string, err error) {
	prefix, offered := "", names
	if t.IsLabels {
		prefix = sourcePrefix
		offered = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.HasPrefix(name, prefix) })
	}
	columns = findGold(offered, prefix)
	switch named := g.options.LabelColumn; {
	case named != "":
		if columns[goldLabel] = findName(offered, prefix+named); columns[goldLabel] == "" {
			columns[goldLabel] = findName(offered, named)
		}
		if columns[goldLabel] == "" {
			return columns, fmt.Errorf("no column %q for the gold label; the input's columns are: %s", named, quoteAll(offered))
		}
	case columns[goldLabel] == "" && t.IsLabels:
		columns = findGold(names, "")
		columns[goldBy] = "labelled_by"
	case columns[goldLabel] == "":
		return columns, fmt.Errorf("found no label or gold_label column among %s; name it with --gold-column", quoteAll(names))
	}
	for _, note := range t.Notes {
		g.note("%s: %s", t.Name, note)
	}
	if columns[goldBy] != "" {
		g.note("%s: the gold is the rows that people decided", t.Name)
	} else if g.options.LabelColumn == "" && columns[goldLabel] != "label" && columns[goldLabel] != "gold_label" {
		g.note("%s: gold label from %q", t.Name, columns[goldLabel])
	}
	return columns, g.chooseID(ctx, t, names, &columns)
}

func (g *goldReader) chooseID(ctx context.Context, t *table.Table, names []string, columns *[goldParts]string) (err error) {
	texts := matching(names, "text")
	if len(texts) == 0 {
		texts = matching(names, textNames...)
	}
	if len(texts) == 1 {
		columns[goldText] = texts[0]
	}
	switch named := g.options.IDColumn; {
	case t.IsLabels:
		if columns[goldID], columns[goldItemHash] = "id", "item_hash"; columns[goldSpans] == "" {
			columns[goldText] = "" // needed only to place spans, and slow to read
		}
	case named != "":
		if columns[goldID] = findName(names, named); columns[goldID] == "" {
			return fmt.Errorf("no column %q for the id; it has %s", named, quoteAll(names))
		}
	case columns[goldID] == "" && (columns[goldText] == "" || g.options.Labels == ""):
		return fmt.Errorf("found no id column among %s; gold is joined to the labels by id", quoteAll(names))
	case columns[goldID] == "":
		g.note("%s: has no ids, so it is joined by the text of %q", t.Name, columns[goldText])
		if g.texts == nil {
			g.texts, err = indexTexts(ctx, g.options.Labels)
		}
	}
	return err
}

func (g *goldReader) note(format string, args ...any) {
	g.set.Notes = append(g.set.Notes, fmt.Sprintf(format, args...))
}
