package chat

import (
	"math/bits"
	"strings"
)

// EstimateTokens guesses a text's tokens without a tokenizer: four bytes of
// English to a token, fewer for digits, symbols and other scripts.
func EstimateTokens(text string) int {
	twelfths := 0
	for i := range len(text) {
		switch b := text[i]; {
		case b >= 0x80:
			twelfths += 5
		case b == ' ' || b|0x20 >= 'a' && b|0x20 <= 'z':
			twelfths += 2 + i&1
		default:
			twelfths += 8
		}
	}
	return twelfths/12 + 1
}

// looksCut reports whether a server that counted only so many prompt tokens must
// have dropped part of the prompt, as Ollama does without a word.
func looksCut(counted int, system, user string) bool {
	size := len(system) + len(user)
	if counted == 0 || counted > size/5 {
		return false
	}
	// A cut prompt fills a context, or half of one, and those are powers of two.
	if nearest := 1 << (bits.Len(uint(counted+8)) - 1); nearest >= 1024 && counted <= nearest+8 {
		return true
	}
	words := 0
	for _, text := range []string{system, user} {
		for range strings.FieldsSeq(text) {
			words++
		}
	}
	return counted < min(words*7/10, size/8)
}
