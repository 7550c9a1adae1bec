package datasets

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strings"

	"github.com/injectdetx/injectlabel/datasets/internal/cell"
	"github.com/injectdetx/injectlabel/datasets/internal/table"
	"github.com/injectdetx/injectlabel/schema"
)

// ErrNoRows says that every file of an input is empty.
var ErrNoRows = errors.New("has no rows")

// Check reports options that no input could satisfy.
func (o Options) Check() error {
	for _, name := range slices.Sorted(maps.Keys(o.Map)) {
		if roleNamed(name) < 0 {
			return fmt.Errorf("--map: an item has no field %q; use %s", name, strings.Join(roleNames[:], ", "))
		}
	}
	for _, channel := range append(slices.Collect(maps.Values(o.ChannelMap)), o.Channel) {
		if channel != "" && !slices.Contains(schema.Channels(), channel) {
			return fmt.Errorf("unknown channel %q; use one of %s", channel, channelList)
		}
	}
	switch named := o.named(); {
	case named[textRole] != "" && named[messagesRole] != "":
		return errors.New("give either a text column or a messages column, not both")
	case o.Format != "" && !slices.Contains(table.Formats(), o.Format):
		return fmt.Errorf("unknown input format %q; use one of %s", o.Format, strings.Join(table.Formats(), ", "))
	case o.Limit < 0:
		return errors.New("--limit cannot be negative")
	case o.Shard != nil && (o.Shard.Index < 0 || o.Shard.Index >= o.Shard.Count):
		return fmt.Errorf("there is no shard %d/%d: shards count from 0, so 4 shards are 0/4 to 3/4", o.Shard.Index, o.Shard.Count)
	}
	return nil
}

// A checker is the first pass. It finds bad rows, settles ids and learns the columns' types.
type checker struct {
	*Input
	ids idSet
	bad badRows
	// lines is the sum of the last lines of the files before this one.
	lines int
	// accepted counts the items of all shards, and digest hashes them.
	accepted int
	digest   hash.Hash
}

func (in *Input) check(ctx context.Context) error {
	c := checker{Input: in, ids: newIDSet(), bad: badRows{path: in.options.SkipBadRows}, digest: sha256.New()}
	defer c.bad.discard()
	for _, f := range in.files {
		if c.full() {
			break
		}
		if err := c.checkFile(ctx, f); err != nil {
			return err
		}
	}
	if err := errors.Join(c.checkNamedColumns(ctx), c.bad.finish(ctx, c.accepted)); err != nil {
		return err
	}
	if c.accepted == 0 && !slices.ContainsFunc(in.files, func(f *inputFile) bool { return f.layout != nil }) {
		return in.whyNoItems(ctx)
	}
	in.notes = slices.Concat(in.notes, in.choices(), c.bad.notes())
	for i, column := range in.columns {
		in.columns[i] = cell.Settle(column)
	}
	if asked := in.options.Shard; asked != nil {
		in.shard = &schema.Shard{Index: asked.Index, Count: asked.Count, InputRows: int64(c.accepted), InputHash: hex.EncodeToString(c.digest.Sum(nil)[:16])}
		in.columns = append(in.columns, schema.Column{Name: inputRowColumn, Type: "int64"})
	}
	return nil
}

// whyNoItems tells empty files from those whose rows have no columns, which must not pass for empty.
func (in *Input) whyNoItems(ctx context.Context) error {
	for _, f := range in.files {
		hasRow := false
		if err := f.readRows(ctx, func(*table.Row) bool { hasRow = true; return false }); err != nil {
			return err
		}
		if hasRow {
			return fmt.Errorf("%s has no rows with named columns", f.name)
		}
	}
	return fmt.Errorf("%s %w", in.files[0].name, ErrNoRows)
}

func (c *checker) full() bool { return c.options.Limit > 0 && c.accepted == c.options.Limit }

func (c *checker) checkFile(ctx context.Context, f *inputFile) (fault error) {
	if err := f.prepare(ctx, &c.options); err != nil || f.layout == nil {
		return err
	}
	for _, column := range f.table.Declared {
		if at := c.sourceOf(f.layout, column.Name); at > 0 {
			c.columns[at-1] = cell.Unite(c.columns[at-1], column)
		}
	}
	f.firstLine = c.lines
	err := f.readRows(ctx, func(row *table.Row) bool {
		fault = errors.Join(c.checkRow(f, row), ctx.Err())
		c.lines = f.firstLine + row.Line
		c.rows, f.rows = c.rows+1, f.rows+1
		return fault == nil && !c.full()
	})
	return errors.Join(c.bad.soFar(err), fault)
}

func (c *checker) checkRow(f *inputFile, row *table.Row) error {
	for _, each := range row.Cells {
		f.layout.bind(each.Name)
	}
	if len(f.layout.bindings) > table.MaxColumns {
		return fmt.Errorf("%s: %w", f.table.Place(row.Line), table.ErrTooWide)
	}
	item, err := f.layout.item(row)
	itemHash := ""
	if err == nil {
		if item.ID == "" || c.options.Shard != nil {
			itemHash = item.Hash()
		}
		err = c.claimID(&item, itemHash, f.firstLine+row.Line)
	}
	if err != nil {
		c.exceptions = append(c.exceptions, exception{row: c.rows})
		return c.bad.add(f.table, row, err)
	}
	for _, each := range row.Cells {
		if at := c.sourceOf(f.layout, each.Name); at > 0 && f.layout.types[each.Name] == "" {
			cell.Observe(&c.columns[at-1], each.Value)
		}
	}
	if c.accepted++; inShard(c.options.Shard, itemHash) {
		c.items++
	}
	if c.options.Shard != nil {
		c.digest.Write([]byte(itemHash + item.ID + "\n"))
	}
	return nil
}

// sourceOf returns a column's place in Source, from 1, giving it one if need be, or 0 if it is not carried.
func (c *checker) sourceOf(l *layout, name string) int {
	b := l.bind(name)
	if b.source == 0 && b.carriedAs != nil {
		if b.source = columnIndex(c.columns, *b.carriedAs) + 1; b.source == 0 {
			c.columns = append(c.columns, schema.Column{Name: *b.carriedAs})
			b.source = len(c.columns)
		}
		l.bindings[name] = b
	}
	return b.source
}

func (c *checker) claimID(item *schema.Item, itemHash string, line int) error {
	if item.ID == "" {
		nth := c.ids.claimContent(itemHash, line)
		if item.ID = contentID(itemHash, nth); nth > 1 {
			c.exceptions = append(c.exceptions, exception{c.rows, nth})
		}
		return nil
	}
	first, taken := c.ids.claim(item.ID, line)
	if !taken {
		return nil
	}
	var place string
	for _, f := range c.files {
		if f.layout != nil && f.firstLine < first {
			place = f.table.Place(first - f.firstLine)
		}
	}
	return fmt.Errorf("duplicate id %.80q, first at %s; name another column with --id-column, or take ids from the content with --id-column none", item.ID, place)
}

// checkNamedColumns reports a column that a flag names and no file has.
func (c *checker) checkNamedColumns(ctx context.Context) error {
	for r, name := range c.options.named() {
		found := name == "" || name == noColumn
		var first *inputFile
		for _, f := range c.files {
			if f.layout == nil || found {
				continue
			}
			if first == nil {
				first = f
			}
			if c.full() && f.layout.columnOf[r] == "" && f.table.Declared == nil {
				// The limit may have ended the check before the column's first row.
				_ = f.readRows(ctx, func(row *table.Row) bool { // rows past the limit are no error
					found = slices.ContainsFunc(row.Cells, func(each table.Cell) bool { return plain(each.Name) == plain(name) })
					return !found && ctx.Err() == nil
				})
			}
			found = found || f.layout.columnOf[r] != ""
		}
		if !found && first != nil {
			return fmt.Errorf("%s: no column %q for the %s; it has %s", first.name, name, roleNames[r], quoteAll(first.layout.names))
		}
	}
	return nil
}
