package relabel

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"

	"github.com/injectdetx/injectlabel/schema"
)

// A spool keeps answers, without their items, until the file is written. They
// come in the audit's order, and a full run's would not fit in memory.
type spool struct {
	file   *os.File
	writer *bufio.Writer
	size   int64
}

const lengthBytes = 4

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "injectlabel-relabel-*")
	if err != nil {
		return nil, fmt.Errorf("make room for answers: %w; set TMPDIR to a folder that can be written", err)
	}
	// Where an open file can be removed, not even a kill leaves it behind.
	_ = os.Remove(file.Name())
	return &spool{file: file, writer: bufio.NewWriter(file)}, nil
}

func (s *spool) close() {
	_ = s.file.Close()
	_ = os.Remove(s.file.Name())
}

// put returns a place that is never 0.
func (s *spool) put(answer schema.Record) (int64, error) {
	answer.Item, answer.Source = schema.Item{}, nil
	data, err := json.Marshal(answer)
	if err == nil {
		_, err = s.writer.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(len(data))), data...))
	}
	if err != nil {
		return 0, fmt.Errorf("keep an answer: %w", err)
	}
	place := s.size + lengthBytes
	s.size = place + int64(len(data))
	return place, nil
}

func (s *spool) get(place int64) (answer schema.Record, err error) {
	if err := s.writer.Flush(); err != nil {
		return answer, fmt.Errorf("keep an answer: %w", err)
	}
	var length [lengthBytes]byte
	if _, err := s.file.ReadAt(length[:], place-lengthBytes); err != nil {
		return answer, fmt.Errorf("fetch an answer: %w", err)
	}
	data := make([]byte, binary.LittleEndian.Uint32(length[:]))
	if _, err := s.file.ReadAt(data, place); err != nil {
		return answer, fmt.Errorf("fetch an answer: %w", err)
	}
	err = json.Unmarshal(data, &answer)
	return answer, err
}
