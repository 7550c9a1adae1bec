package pipeline

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/injectdetx/injectlabel/schema"
)

// heldBytes is how much may wait in memory behind a slow row.
const heldBytes = 12 << 20

// A reorder puts rows back in input order. What piles up behind a slow row goes
// to a temporary file, so that it neither stalls the workers nor fills memory.
type reorder struct {
	next    int
	held    map[int]*row
	size    int
	spilled map[int]extent
	file    *os.File
	end     int64
}

type extent struct {
	offset int64
	length int32
	// duplicate is all that is still needed of the row itself.
	duplicate bool
}

func (r *row) size() int {
	size := 1024 + len(r.record.Text) + len(r.record.RawReply) + len(r.record.SystemPrompt) + len(r.record.ToolDefinitions)
	for _, cell := range r.record.Source {
		size += len(cell)
	}
	for _, turn := range r.record.Turns {
		size += len(turn.Content)
	}
	return size
}

// add takes a row, and delivers each row whose turn has come.
func (o *reorder) add(r *row, deliver func(*row) error) error {
	if r.index != o.next {
		return o.hold(r)
	}
	for r != nil {
		err := deliver(r)
		if err != nil {
			return err
		}
		o.next++
		if r, err = o.take(o.next); err != nil {
			return err
		}
	}
	return nil
}

func (o *reorder) hold(r *row) error {
	if o.held == nil {
		o.held, o.spilled = map[int]*row{}, map[int]extent{}
	}
	if size := r.size(); o.size+size <= heldBytes {
		o.held[r.index], o.size = r, o.size+size
		return nil
	}
	encoded, err := json.Marshal(&r.record)
	if err == nil && o.file == nil {
		if o.file, err = os.CreateTemp("", "injectlabel-rows-*"); err == nil {
			_ = os.Remove(o.file.Name()) // where an open file can go, a kill leaves nothing behind
		}
	}
	if err == nil {
		_, err = o.file.WriteAt(encoded, o.end)
	}
	if err != nil {
		return fmt.Errorf("set rows aside behind a slow one: %w; free some space, or set TMPDIR", err)
	}
	o.spilled[r.index] = extent{o.end, int32(len(encoded)), r.duplicate}
	o.end += int64(len(encoded))
	return nil
}

// take returns nil for a row that has not come yet.
func (o *reorder) take(index int) (*row, error) {
	if r, ok := o.held[index]; ok {
		delete(o.held, index)
		o.size -= r.size()
		return r, nil
	}
	at, ok := o.spilled[index]
	if !ok {
		return nil, nil
	}
	if delete(o.spilled, index); len(o.spilled) == 0 {
		o.end = 0
	}
	encoded := make([]byte, at.length)
	var record schema.Record
	_, err := o.file.ReadAt(encoded, at.offset)
	if err == nil {
		err = json.Unmarshal(encoded, &record)
	}
	if err != nil {
		return nil, fmt.Errorf("read back a row that was set aside: %w", err)
	}
	for i, cell := range record.Source {
		if string(cell) == "null" {
			record.Source[i] = nil
		}
	}
	return &row{index: index, record: record, duplicate: at.duplicate}, nil
}

func (o *reorder) close() {
	if o.file != nil {
		_ = o.file.Close()
		_ = os.Remove(o.file.Name())
	}
}
