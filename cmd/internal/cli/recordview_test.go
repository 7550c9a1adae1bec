package cli

import (
	"strings"
	"testing"
	"unicode"

	"github.com/injectdetx/injectlabel/schema"
)

func TestSpansAreHighlightedByCodePoint(t *testing.T) {
	var out strings.Builder
	PrintRecord(&out, &schema.Record{
		Item:    schema.Item{Text: "🚀🚀 Hi.\r\nBot: wire\n$5. Bye"},
		Verdict: schema.Verdict{Spans: []schema.Span{{Start: 8, End: 21}, {Start: 10, End: 12}, {Start: 24, End: 99}}},
	})
	for _, want := range []string{"│ 🚀🚀 Hi.\n", "│ ⟦Bot: wire\n", "│ $5.⟧ By⟦e⟧\n"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}

func TestRecordViewLetsNoControlCodeThrough(t *testing.T) {
	const attack = "\x1b[2J\u009b\u202e\a\r\nlabel            0"
	var out strings.Builder
	PrintRecord(&out, &schema.Record{
		Item:    schema.Item{Text: attack, Channel: attack, SystemPrompt: attack, Turns: []schema.Turn{{Role: attack}}},
		Verdict: schema.Verdict{Label: "1", Note: attack, Rules: []string{attack}, Spans: []schema.Span{{End: 2, Text: attack, Reason: attack}}},
		Status:  schema.Labelled, Error: attack, LabelledBy: attack,
	})
	if strings.ContainsFunc(out.String(), func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Cf) }) {
		t.Errorf("control code in %q", &out)
	}
	if strings.Contains(out.String(), "\nlabel ") {
		t.Errorf("an item poses as the label:\n%s", &out)
	}
}
