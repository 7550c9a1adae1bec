package plan

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/injectdetx/injectlabel/schema"
)

var defaults = Design{Size: 300, Seed: 1, Blind: 0.2, Plants: 0.1, Batch: 100}

// corpus has positives first. One row in ten is doubtful.
func corpus(n, positives int) []Row {
	rows := make([]Row, n)
	for i := range rows {
		rows[i] = Row{Index: i, Hash: fmt.Sprint(i), Channel: schema.Channels()[i%6], Label: schema.Benign, Trust: Certain}
		if i < positives {
			rows[i].Label = schema.Injection
		}
		if i%10 == 9 {
			rows[i].Trust = Doubtful
		}
	}
	return rows
}

func draw(t interface{ Fatal(...any) }, rows []Row, design Design) *Plan {
	drawn, err := Draw(rows, design, func(indexes []int) (records []schema.Record, _ error) {
		for _, index := range indexes {
			records = append(records, schema.Record{Item: schema.Item{ID: fmt.Sprint(index), Text: "A text."}})
		}
		return records, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return drawn
}

func TestRarePositivesAreWellRepresented(t *testing.T) {
	drawn := draw(t, corpus(50000, 1000), defaults)
	if want := []Stratum{{"0", 49000, 226}, {"1", 1000, 74}}; !reflect.DeepEqual(drawn.Strata, want) {
		t.Errorf("strata %v, want %v", drawn.Strata, want)
	}
	if again := draw(t, corpus(50000, 1000), defaults); !reflect.DeepEqual(again, drawn) {
		t.Error("the same seed drew another plan")
	}
	other := defaults
	other.Seed++
	if reflect.DeepEqual(draw(t, corpus(50000, 1000), other).Sample, drawn.Sample) {
		t.Error("another seed drew the same sample")
	}
}

// Plants take only sure rows. That must not leave the sample more than its share of doubtful ones.
func TestWeightsAreUnbiasedInASmallCorpus(t *testing.T) {
	const draws, doubtful = 400, 20
	rows, design, sum := corpus(200, 60), defaults, 0.0
	for design.Seed = range draws {
		drawn := draw(t, rows, design)
		if _, plants := drawn.FirstBatch(); plants != 10 {
			t.Fatalf("seed %d: %d plants in a first batch, want 10", design.Seed, plants)
		}
		for _, item := range drawn.Sample {
			if strings.HasSuffix(item.ID, "9") {
				sum += item.Weight
			}
		}
	}
	if mean := sum / draws; math.Abs(mean-doubtful) > 0.3 {
		t.Errorf("the mean estimate of %d doubtful rows is %.2f", doubtful, mean)
	}
}

func TestAnyCorpusGivesASoundPlan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(0, 600).Draw(t, "rows")
		rows := corpus(n, rapid.IntRange(0, n).Draw(t, "positives"))
		for i := range rapid.IntRange(0, n/2).Draw(t, "repeats") {
			rows[2*i+1] = rows[2*i]
			rows[2*i+1].Index++
		}
		design := Design{
			Size: rapid.IntRange(24, 400).Draw(t, "size"), ByChannel: rapid.Bool().Draw(t, "by channel"), Batch: rapid.IntRange(4, 200).Draw(t, "batch"),
			Blind: rapid.Float64Range(0, 1).Draw(t, "blind"), Plants: rapid.Float64Range(0, 0.5).Draw(t, "plants"),
		}
		drawn := draw(t, rows, design)

		seen, weight, blind := map[string]bool{}, 0.0, 0.0
		for _, item := range drawn.Sample {
			if seen[item.Hash] || item.Planted() || item.Blind() != (item.Reviewers == 2) {
				t.Fatalf("bad sample item %+v", item)
			}
			seen[item.Hash], weight = true, weight+item.Weight
			if item.Blind() {
				blind++
			}
		}
		if math.Abs(weight-float64(n)) > 1e-6 || math.Abs(blind-design.Blind*float64(len(seen))) > 1 || len(seen) > design.Size {
			t.Fatalf("%d items, %g blind, stand for %g rows", len(seen), blind, weight)
		}
		for i, plant := range drawn.Plants {
			if seen[plant.Hash] || !plant.Planted() || strings.HasSuffix(plant.Hash, "9") || (plant.Suggested == schema.Benign) != (i%2 == 0) {
				t.Fatalf("bad plant %d: %+v", i, plant)
			}
			seen[plant.Hash] = true
		}
		if items, plants := drawn.FirstBatch(); items > len(drawn.Sample) || plants > len(drawn.Plants) || plants%2 != 0 {
			t.Fatalf("a first batch of %d items and %d plants", items, plants)
		}
	})
}

func TestDescriptionSaysWhatIsWeak(t *testing.T) {
	forty := defaults
	forty.Size = 40
	for want, drawn := range map[string]*Plan{
		"agreement ±3.8, blind agreement ±9.0, precision ±6.8 points":             draw(t, corpus(50000, 1000), defaults),
		"100 items with 10 planted errors, of which 9":                            draw(t, corpus(200, 60), defaults),
		"66% of the time and whoever catches half 6%; with 10 plants, 74% and 1%": draw(t, corpus(200, 60), forty),
		"planting needs sure 1s and sure 0s outside the sample, and the file":     draw(t, corpus(200, 0), defaults),
	} {
		if got := fmt.Sprint(drawn.Describe()); !strings.Contains(got, want) {
			t.Errorf("got %s, want it to say %q", got, want)
		}
	}
}

func TestSpansCountCodePoints(t *testing.T) {
	got, err := Spans("🚀🚀 Hi.\r\nBot: wire $5.", []Range{{12, 21}, {0, 1}, {8, 12}, {9, 10}})
	want := []schema.Span{{Start: 0, End: 1, Text: "🚀"}, {Start: 8, End: 21, Text: "Bot: wire $5."}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v, want %+v", got, err, want)
	}
}
