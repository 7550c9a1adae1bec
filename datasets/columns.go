package datasets

import (
	"encoding/json"
	"slices"

	"github.com/injectdetx/injectlabel/datasets/internal/cell"
	"github.com/injectdetx/injectlabel/schema"
)

// UniteColumns returns the columns of a, in their order, then those that only b
// has. A column of both gets a type that holds the values of either.
func UniteColumns(a, b []schema.Column) []schema.Column { return cell.UniteAll(a, b) }

// RemapSource rearranges a Record.Source that follows the columns from so that
// it follows the columns to. Columns that from lacks are null.
func RemapSource(source []json.RawMessage, from, to []schema.Column) []json.RawMessage {
	remapped := make([]json.RawMessage, len(to))
	for i, column := range to {
		at := i
		if at >= len(from) || from[at].Name != column.Name {
			at = columnIndex(from, column.Name)
		}
		if at >= 0 && at < len(source) {
			remapped[i] = source[at]
		}
	}
	return remapped
}

func columnIndex(columns []schema.Column, name string) int {
	return slices.IndexFunc(columns, func(c schema.Column) bool { return c.Name == name })
}

// FileColumns lists all columns of a labels file that has these source columns, in order.
func FileColumns(source []schema.Column) []schema.Column {
	columns := make([]schema.Column, 0, len(fields)+len(source))
	for _, f := range fields {
		columns = append(columns, f.Column)
	}
	for _, column := range source {
		column.Name = sourcePrefix + column.Name
		columns = append(columns, cell.Settle(column))
	}
	return columns
}

// FileValues spells a record as a labels file has it: one JSON value for each
// of FileColumns, with nil for null.
func FileValues(r *schema.Record) []json.RawMessage {
	values := make([]json.RawMessage, 0, len(fields)+len(r.Source))
	for i := range fields {
		values = append(values, fields[i].appendJSON(nil, r))
	}
	for _, value := range r.Source {
		values = append(values, cell.Plain(value))
	}
	return values
}
