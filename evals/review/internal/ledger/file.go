package ledger

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// format is the version of the file that this release writes.
const format = 1

// A header is the file's first line.
type header struct {
	Format int `json:"injectlabel_review_format"`
}

// A File is a ledger open for writing. It is not safe for concurrent use.
//
// An event is synced before it changes the State. A crash can thus only tear
// the last line, which nobody was told was saved, and which Open drops.
type File struct {
	*State
	file *os.File
	lock *flock.Flock
	// size is where the last whole event ends.
	size int64
}

// Open opens or creates the ledger at path, and locks it against a second server.
func Open(path string) (*File, error) {
	f := &File{lock: flock.New(path + ".lock")}
	if locked, err := f.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("%s is in use by another review server; use that one's links, or stop it", path)
	}
	if err := f.load(path); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

func (f *File) load(path string) (err error) {
	// The file holds the secret links and says which items are planted.
	if f.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return err
	}
	if f.State, f.size, err = replay(f.file); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if f.size > 0 {
		return nil
	}
	if err := f.write(headerLine()); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync() // Windows cannot sync a folder
		_ = folder.Close()
	}
	return nil
}

func headerLine() []byte {
	line, _ := json.Marshal(header{Format: format}) // one integer cannot fail
	return line
}

// Read returns the state of the ledger at path. A server may be writing it.
func Read(path string) (*State, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	state, _, err := replay(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return state, nil
}

var errForeign = errors.New("this is not a file of review decisions")

func replay(from io.Reader) (state *State, size int64, err error) {
	state = newState()
	reader := bufio.NewReader(from)
	for number := 1; ; number++ {
		line, err := reader.ReadBytes('\n')
		switch {
		case errors.Is(err, io.EOF) && number == 1 && !bytes.HasPrefix(headerLine(), line):
			return nil, 0, errForeign
		case errors.Is(err, io.EOF):
			return state, size, nil
		case err != nil:
			return nil, 0, err
		case number == 1:
			if err := checkHeader(line); err != nil {
				return nil, 0, err
			}
		default:
			if err := state.replayLine(line); err != nil {
				return nil, 0, fmt.Errorf("line %d is damaged (%w); restore the file from a copy, or keep only the lines before it", number, err)
			}
		}
		size += int64(len(line))
	}
}

func checkHeader(line []byte) error {
	var h header
	if json.Unmarshal(bytes.TrimPrefix(line, []byte("\ufeff")), &h) != nil || h.Format < 1 {
		return errForeign
	}
	if h.Format > format {
		return fmt.Errorf("the decisions are in format %d and this release reads up to %d; use a newer injectlabel", h.Format, format)
	}
	return nil
}

func (s *State) replayLine(line []byte) error {
	if len(bytes.TrimSpace(line)) == 0 {
		return nil
	}
	var event Event
	if err := json.Unmarshal(line, &event); err != nil {
		return err
	}
	if err := s.check(event); err != nil {
		return err
	}
	s.apply(event)
	return nil
}

// Record saves an event and then applies it. An event that breaks the rules is
// a Refusal. After any error the state is as before.
func (f *File) Record(event Event) error {
	event.At = time.Now().UTC().Truncate(time.Millisecond)
	if err := f.check(event); err != nil {
		return err
	}
	line, err := json.Marshal(event)
	if err == nil {
		err = f.write(line)
	}
	if err != nil {
		return fmt.Errorf("save the decision: %w", err)
	}
	f.apply(event)
	return nil
}

func (f *File) write(line []byte) error {
	// Cut off whatever a crash or a failed write left behind.
	if err := f.file.Truncate(f.size); err != nil {
		return err
	}
	written, err := f.file.WriteAt(append(line, '\n'), f.size)
	if err == nil {
		err = f.file.Sync()
	}
	if err == nil {
		f.size += int64(written)
	}
	return err
}

// Close releases the file.
func (f *File) Close() error {
	var err error
	if f.file != nil {
		err = f.file.Close()
	}
	if f.lock.Locked() {
		_ = os.Remove(f.lock.Path()) // a lock file that stays is only untidy
	}
	return errors.Join(err, f.lock.Unlock())
}

// IsFile reports whether path is a ledger of any format.
func IsFile(path string) bool {
	// Reading a pipe or a terminal would wait.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	line, _ := bufio.NewReader(file).ReadSlice('\n') // a part of a line is no header either
	return !errors.Is(checkHeader(line), errForeign)
}
