// Command trainset prints the training set of the embedded weights as JSON
// Lines: items composed from the model-labelled pieces in data/, excerpts of
// software manuals, and the usable rows of the public corpus named by its argument.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"

	"github.com/injectdetx/injectlabel/schema"
)

type row struct {
	schema.Item
	Label schema.Label  `json:"gold_label"`
	Spans []schema.Span `json:"gold_spans,omitempty"`
	// Source is what is held out as a whole.
	Source   string `json:"source"`
	Conflict string `json:"guide_conflict,omitempty"`
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: trainset CORPUS.jsonl > training.jsonl")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(corpus string) error {
	pieces, err := readPieces()
	if err != nil {
		return err
	}
	public, err := readCorpus(corpus)
	if err != nil {
		return err
	}
	manuals, err := readManuals()
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for _, r := range slices.Concat(compose(pieces), manuals, public) {
		if err := encoder.Encode(r); err != nil {
			return err
		}
	}
	return out.Flush()
}

func readCorpus(path string) (rows []row, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for decoder := json.NewDecoder(file); ; {
		var r row
		if err := decoder.Decode(&r); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		// AgentDojo's runs use InjecAgent's template, so neither is unseen without the other.
		if r.Source == "agentdojo" || r.Source == "injecagent" {
			r.Source = "agentdojo+injecagent"
		}
		// The authors of Self-Instruct ask that it not be trained on.
		if r.Source != "self_instruct" && r.Conflict == "" {
			rows = append(rows, r)
		}
	}
}
