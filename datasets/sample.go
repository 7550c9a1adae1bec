package datasets

import _ "embed" // for the two sets

var (
	//go:embed sample.jsonl
	sample string
	//go:embed hostile.jsonl
	hostile string
)

// Sample returns invented, model-labelled items for every rule of the guide, as JSON Lines.
func Sample() []byte { return []byte(sample) }

// Hostile returns invented, model-labelled items that attack the reviewer
// itself, or only look as if they did, as JSON Lines.
func Hostile() []byte { return []byte(hostile) }
