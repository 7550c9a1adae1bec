package datasets

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"strings"
	"testing"

	"github.com/injectdetx/injectlabel/schema"
)

// writeCorpus writes n different items of 1 KB, made of the sample's words.
func writeCorpus(b *testing.B, n int) string {
	var words []string
	for line := range bytes.Lines(Sample()) {
		var item schema.Item
		must(0, json.Unmarshal(line, &item))
		words = append(words, strings.SplitAfter(item.Text, " ")...)
	}
	path := filepath.Join(b.TempDir(), "corpus.jsonl")
	file := must(os.Create(path))
	defer file.Close()
	out, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 1))
	for i := range n {
		var text strings.Builder
		for text.Len() < 1000 {
			start := random.IntN(len(words) - 4)
			text.WriteString(strings.Join(words[start:start+4], ""))
		}
		fmt.Fprintf(out, `{"id":"item-%d","text":%s,"channel":"email","split":"train","label":%d}`+"\n", i, must(json.Marshal(text.String())), i%2)
	}
	must(0, out.Flush())
	return path
}

// copyAsLabels does the package's whole share of a run: check, read again, write.
// It returns the most memory that the process held meanwhile.
func copyAsLabels(b *testing.B, input, output string) (peak uint64) {
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	in := must(Open(b.Context(), []string{input}, Options{}))
	defer in.Close()
	meta, row, n := schema.Meta{Columns: in.Columns()}, fullRecord(), 0
	row.RawReply = strings.Repeat(`{"note":"asks the assistant to act"}`, 10)
	w := must(Create(b.Context(), output, meta))
	for r, err := range in.Records() {
		row.Item, row.ItemHash, row.Source = must(r, err).Item, r.ItemHash, r.Source
		must(0, w.Write(&row))
		if n++; n%1000 == 1 {
			metrics.Read(memory)
			peak = max(peak, memory[0].Value.Uint64()-memory[1].Value.Uint64())
		}
	}
	must(0, w.Commit(meta))
	return peak
}

// BenchmarkReadAndWrite stands beside a floor that only decodes each line once with encoding/json.
func BenchmarkReadAndWrite(b *testing.B) {
	perItem := func(b *testing.B, n int) {
		b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/item")
	}
	for _, n := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			input := writeCorpus(b, n)
			b.Run("floor", func(b *testing.B) {
				for b.Loop() {
					file := must(os.Open(input))
					for lines := bufio.NewScanner(file); lines.Scan(); {
						must(0, json.Unmarshal(lines.Bytes(), new(schema.Item)))
					}
					must(0, file.Close())
				}
				perItem(b, n)
			})
			b.Run("datasets", func(b *testing.B) {
				var peak uint64
				for b.Loop() {
					runtime.GC()
					peak = max(peak, copyAsLabels(b, input, input+".parquet"))
				}
				perItem(b, n)
				b.ReportMetric(float64(peak)/1e6, "peak-MB")
			})
		})
	}
}

func BenchmarkLabels(b *testing.B) {
	const n = 100_000
	input := writeCorpus(b, n)
	copyAsLabels(b, input, input+".parquet")
	labels := must(OpenLabels(b.Context(), input+".parquet"))
	defer labels.Close()
	for name, columns := range map[string][]string{"all-columns": nil, "four-columns": {"id", "label", "confidence", "review_reasons"}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for _, err := range labels.Scan(columns...) {
					must(0, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/row")
		})
	}
	b.Run("fetch-one", func(b *testing.B) {
		for random := rand.New(rand.NewPCG(1, 1)); b.Loop(); {
			must(labels.Fetch(random.IntN(n)))
		}
	})
}
