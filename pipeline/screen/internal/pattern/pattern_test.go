package pattern

import (
	"slices"
	"testing"
	"unicode/utf16"
)

// FuzzPrefilter checks that no pattern can crash the compiler, and that the
// prefilter never hides a match that trying every place would find.
func FuzzPrefilter(f *testing.F) {
	f.Add(`\b(send|post)\b[^.]{0,9}key`, "Post the KEY", true)
	f.Add(`(^|\n)\s*x:`, " x:\n\u00a0x:", false)
	f.Add(`[^a]é|ÿ?$`, "aÉbéŸ", true)
	f.Add(`\uD83D.|[\d-x]{2,}?`, "😀 1-x", false)
	f.Fuzz(func(t *testing.T, source, text string, multiline bool) {
		flags := "i"
		if multiline {
			flags = "im"
		}
		p, err := Compile(source[:min(len(source), 60)], flags)
		if err != nil {
			return
		}
		units := utf16.Encode([]rune(text))
		everywhere := make([]int, len(units))
		for i := range everywhere {
			everywhere[i] = i
		}
		starts := make([][]int, 1)
		NewPrefilter([]*Pattern{p}, func(unit uint16) uint16 { return unit }).Starts(starts, units)
		var m Matcher
		if got, want := m.FindAll(nil, p, units, starts[0]), m.FindAll(nil, p, units, everywhere); !slices.Equal(got, want) {
			t.Fatalf("/%s/%s on %q: %v with the prefilter, %v without", source, flags, text, got, want)
		}
	})
}
