package guard

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/injectdetx/injectlabel/schema"
)

// FuzzRequest checks that only valid JSON is taken, and that any span of a
// part maps back onto the same characters of the request.
func FuzzRequest(f *testing.F) {
	f.Add(`{"text": "né", "system_prompt": "🙂", "context": "🙂\nab né\nQ: né\n<a>x</a>", "history": [{"role": "user", "content": "x"}]}`, uint8(1), uint8(12))
	f.Add(`{"user_input": "a", "id": 1e3, "tools": [{}], "channel": "E-mail", "turns": [{"role": "u", "content": [{"text": ""}]}]}`, uint8(0), uint8(0))
	f.Fuzz(func(t *testing.T, content string, from, length uint8) {
		b, err := parseBody([]byte(content))
		if err != nil {
			return
		}
		if !json.Valid([]byte(strings.TrimPrefix(content, "\ufeff"))) {
			t.Fatal("took invalid JSON")
		}
		req, err := parseRequest(b)
		if err != nil {
			return
		}
		for _, p := range req.parts() {
			seen, original := []rune(p.item.Text), []rune(p.original)
			start := int(from) % len(seen)
			span := schema.Span{Start: start, End: min(start+1+int(length), len(seen))}
			at := p.locate(span)
			if original[at.start] != seen[span.Start] || original[at.end-1] != seen[span.End-1] {
				t.Fatalf("%v maps to %v", span, at)
			}
			if got := utf8.RuneCountInString(p.without([]schema.Span{span})); got != len(original)-(at.end-at.start)+len(removedMark) {
				t.Fatalf("%d code points are left", got)
			}
		}
	})
}
