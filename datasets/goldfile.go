package datasets

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/injectdetx/injectlabel/datasets/internal/cell"
	"github.com/injectdetx/injectlabel/datasets/internal/table"
	"github.com/injectdetx/injectlabel/schema"
)

// chooseKept finds GoldOptions.Columns among names, and returns for each column the names that ask for it.
func (g *goldReader) chooseKept(names []string) map[string][]string {
	file, kept := &g.set.File, map[string][]string{}
	for _, name := range names {
		if !slices.Contains(file.Names, name) {
			file.Names = append(file.Names, name)
		}
	}
	for _, wanted := range g.options.Columns {
		for _, spelling := range []string{wanted, sourcePrefix + wanted, strings.TrimPrefix(wanted, "gold_")} {
			if found := findName(names, spelling); found != "" {
				if kept[found] = append(kept[found], wanted); file.Columns[wanted] == nil {
					file.Columns[wanted] = map[string][]json.RawMessage{}
				}
				break
			}
		}
	}
	return kept
}

// keep adds to GoldSet.File a row that gave id a label.
func (g *goldReader) keep(id string, row *table.Row, values *[goldParts][]byte, kept map[string][]string) {
	file := &g.set.File
	for _, c := range row.Cells {
		for _, name := range kept[c.Name] {
			if !cell.IsBlank(c.Value) {
				file.Columns[name][id] = append(file.Columns[name][id], bytes.Clone(c.Value))
			}
		}
	}
	if g.options.Labels == "" {
		return
	}
	text := ""
	// A conversation is a list, and no row's text.
	if v := values[goldText]; !cell.IsBlank(v) && cell.IsString(v) {
		text = cell.Text(v)
	}
	if item := schema.NewGoldItem(text, textOf(values[goldItemHash])); item != (schema.GoldItem{}) {
		file.Items[id] = append(file.Items[id], item)
	}
}
