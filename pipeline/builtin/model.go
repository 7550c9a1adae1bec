// Package builtin is the offline reviewer. A small learned model scores each
// sentence of an item, and the guide's procedure turns the scores into a label
// with spans, rules and tags. It needs no network and looks up no known example.
package builtin

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/injectdetx/injectlabel/pipeline/builtin/internal/learn"
	"github.com/injectdetx/injectlabel/pipeline/builtin/internal/reading"
	"github.com/injectdetx/injectlabel/schema"
)

// revision must grow whenever the features or the procedure change, because
// stored labels and model files are keyed by it.
const revision = 2

// ErrNotModel says that a file is no model of any version.
var ErrNotModel = errors.New("not a model file; make one with injectlabel train")

var magic = [8]byte([]byte("injlabel"))

//go:embed weights.bin
var embedded []byte

// A Model judges items. It is safe for concurrent use.
type Model struct {
	scorer       *learn.Scorer
	calibrations calibrations
	hash         string
}

// calibrations has one for users' messages and one for all else. The two differ
// in length and in what is hard, and each must keep its false positives down.
type calibrations [2]learn.Calibration

func sideOf(channel schema.Channel) int {
	if channel == schema.UserMessage {
		return 0
	}
	return 1
}

// A model file is this header and then the weights, little-endian, under gzip.
type header struct {
	Magic        [8]byte
	Revision     uint32
	Lexicon      uint32
	Calibrations calibrations
}

var defaultModel = sync.OnceValue(func() *Model {
	m, err := parse(embedded)
	if err != nil {
		panic(fmt.Errorf("embedded weights: %w (make weights)", err))
	}
	return m
})

// Default returns the embedded model.
func Default() *Model { return defaultModel() }

// Load reads a model that the train command wrote.
func Load(path string) (*Model, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read model: %w", err)
	}
	m, err := parse(file)
	if err != nil {
		return nil, fmt.Errorf("model %s: %w", path, err)
	}
	return m, nil
}

func parse(file []byte) (*Model, error) {
	var h header
	content, err := gzip.NewReader(bytes.NewReader(file))
	if err != nil || binary.Read(content, binary.LittleEndian, &h) != nil || h.Magic != magic {
		return nil, ErrNotModel
	}
	if h.Revision != revision || h.Lexicon != reading.Checksum() {
		return nil, errors.New("it was trained by another version of injectlabel; train it again")
	}
	weights := make([]int16, learn.Size(reading.Cues))
	err = binary.Read(content, binary.LittleEndian, weights)
	// Only reading on to the end verifies gzip's checksum.
	if _, end := io.ReadFull(content, make([]byte, 1)); err != nil || !errors.Is(end, io.EOF) || !h.Calibrations[0].Valid() || !h.Calibrations[1].Valid() {
		return nil, errors.New("the file is damaged; copy or train it again")
	}
	return &Model{scorer: learn.FromWeights(weights), calibrations: h.Calibrations, hash: schema.HashText(string(file))}, nil
}

// Bytes returns the content of a file that Load can read.
func (m *Model) Bytes() []byte {
	var file bytes.Buffer
	content := gzip.NewWriter(&file)
	// Values of fixed size cannot fail to go into a buffer.
	_ = binary.Write(content, binary.LittleEndian, header{magic, revision, reading.Checksum(), m.calibrations})
	_ = binary.Write(content, binary.LittleEndian, m.scorer.Weights())
	_ = content.Close()
	return file.Bytes()
}

// Hash identifies the model: equal hashes give equal verdicts.
func (m *Model) Hash() string { return m.hash }
