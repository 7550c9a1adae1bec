package datasets

import (
	"context"
	"fmt"
	"slices"

	"github.com/injectdetx/injectlabel/datasets/internal/cell"
	"github.com/injectdetx/injectlabel/datasets/internal/table"
)

// glimpseRows is how many of a file's first rows decide which column is the text.
const glimpseRows = 1000

// A glimpse is what a file's first rows show of its columns.
type glimpse struct {
	names []string
	// rows has the lists of names that the rows have.
	rows    [][]string
	columns map[string]*holdings
}

// holdings says what kinds of value a column was seen to hold.
type holdings struct {
	namedAsChat  bool
	chats, texts bool
}

func (f *file) glimpse(ctx context.Context) (glimpse, error) {
	g := glimpse{columns: map[string]*holdings{}}
	declared := make([]table.Cell, len(f.table.Declared))
	for i, column := range f.table.Declared {
		declared[i].Name = column.Name
	}
	g.meet(declared)
	var fault error
	count := 0
	err := f.readRows(ctx, func(row *table.Row) bool {
		if g.meet(row.Cells); row.Fault != nil && fault == nil {
			fault = fmt.Errorf("%s: %w", f.table.Place(row.Line), row.Fault)
		}
		count++
		return count < glimpseRows && len(g.names) <= table.MaxColumns && ctx.Err() == nil
	})
	switch {
	case len(g.names) > 0:
		return g, nil // the full pass meets any error, after the bad rows before it
	case fault != nil:
		return g, fault
	}
	return g, err
}

func (g *glimpse) meet(cells []table.Cell) {
	names := make([]string, len(cells))
	for i, c := range cells {
		seen := g.columns[c.Name]
		if names[i] = c.Name; seen == nil {
			seen = &holdings{namedAsChat: slices.Contains(chatNames, plain(c.Name))}
			g.columns[c.Name], g.names = seen, append(g.names, c.Name)
		}
		// In any other column, a text that spells a chat in JSON is just a text.
		if table.IsChat(c.Value) || seen.namedAsChat && cell.IsList(cell.Unwrap(c.Value)) {
			seen.chats = true
		} else if !cell.IsBlank(c.Value) {
			seen.texts = true
		}
	}
	if len(g.rows) == 0 || !slices.Equal(names, g.rows[len(g.rows)-1]) {
		g.rows = append(g.rows, names)
	}
}

// isChat reports whether a column holds chat logs, not plain texts.
func (g *glimpse) isChat(name string) bool {
	seen := g.columns[name]
	if seen.namedAsChat {
		return seen.chats || !seen.texts
	}
	return seen.chats && !seen.texts
}
