//go:build integration

package integration

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/injectdetx/injectlabel/pipeline/builtin"
	"github.com/injectdetx/injectlabel/schema"
)

// BenchmarkBuiltinOnCorpus judges every item of the public corpus on one core.
func BenchmarkBuiltinOnCorpus(b *testing.B) {
	corpus, err := os.ReadFile(shared(b, "corpora/dev.jsonl"))
	if err != nil {
		b.Fatal(err)
	}
	var items []schema.Item
	for line := range strings.Lines(string(corpus)) {
		var item schema.Item
		if err := json.Unmarshal([]byte(line), &item); err != nil {
			b.Fatal(err)
		}
		items = append(items, item)
	}
	model := builtin.Default()
	for b.Loop() {
		for _, item := range items {
			model.Judge(item)
		}
	}
	b.ReportMetric(float64(b.N*len(items))/b.Elapsed().Seconds(), "items/s")
}
