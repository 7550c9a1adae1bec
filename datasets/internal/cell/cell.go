// Package cell handles the values of a table. Whatever the file's format, a
// value is held as valid JSON, and nil stands for null.
package cell

import (
	"bytes"
	"iter"
	"math"
	"strconv"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
)

// JSON has no word for these numbers, so they are strings. The needless escape
// tells them from a text that happens to read "NaN".
const (
	nan              = `"\u004eaN"`
	infinity         = `"\u0049nfinity"`
	negativeInfinity = `"-\u0049nfinity"`
)

// Plain spells those numbers without the escape, for people to read.
func Plain(v []byte) []byte {
	if !bytes.Contains(v, []byte(`\u004`)) {
		return v
	}
	for _, odd := range []string{nan, infinity, negativeInfinity} {
		v = bytes.ReplaceAll(v, []byte(odd), AppendString(nil, Text([]byte(odd))))
	}
	return v
}

// IsNull reports whether v is missing or null.
func IsNull(v []byte) bool { return len(v) == 0 || v[0] == 'n' }

// IsBlank reports whether v is null, the empty string, or the NaN that data
// frames put in place of a missing text.
func IsBlank(v []byte) bool { return IsNull(v) || string(v) == `""` || string(v) == nan }

// IsString reports whether v is a string.
func IsString(v []byte) bool { return len(v) > 0 && v[0] == '"' }

// IsList reports whether v is an array.
func IsList(v []byte) bool { return len(v) > 0 && v[0] == '[' }

// IsObject reports whether v is an object.
func IsObject(v []byte) bool { return len(v) > 0 && v[0] == '{' }

// AppendText appends a string's content, nothing for null, and the JSON of any other value.
func AppendText(dst, v []byte) []byte {
	switch {
	case IsNull(v):
		return dst
	case !IsString(v):
		return append(dst, v...)
	case bytes.IndexByte(v, '\\') < 0:
		return append(dst, v[1:len(v)-1]...)
	}
	dst, _ = jsontext.AppendUnquote(dst, v) // what cannot be decoded becomes U+FFFD
	return dst
}

// Text is AppendText as a string.
func Text(v []byte) string {
	text := AppendText(make([]byte, 0, len(v)), v)
	return unsafe.String(unsafe.SliceData(text), len(text)) // nothing else has these bytes, so they need no copy
}

// AppendString appends text as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendString[T ~string | ~[]byte](dst []byte, text T) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

// AppendFloat appends a number of 32 or 64 bits so that it reads back as a float.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, nan...)
	case math.IsInf(f, 1):
		return append(dst, infinity...)
	case math.IsInf(f, -1):
		return append(dst, negativeInfinity...)
	case f == math.Trunc(f) && math.Abs(f) < 1e15:
		return strconv.AppendFloat(dst, f, 'f', 1, bits)
	case math.Abs(f) >= 1e-6 && math.Abs(f) < 1e15:
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'e', -1, bits)
}

// Elements yields the elements of an array.
func Elements(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for v, rest := next(array[1:]); v != nil && yield(v); {
			v, rest = next(rest)
		}
	}
}

// Members yields the names, as JSON strings, and the values of an object.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, v []byte) bool) {
		for name, rest := next(object[1:]); name != nil; name, rest = next(rest) {
			var v []byte
			if v, rest = next(rest); !yield(name, v) {
				return
			}
		}
	}
}

// Member returns the value of the first of these names that v has, or nil.
func Member(v []byte, names ...string) []byte {
	if !IsObject(v) {
		return nil
	}
	for _, wanted := range names {
		for name, value := range Members(v) {
			if bytes.EqualFold(name[1:len(name)-1], []byte(wanted)) && !IsNull(value) {
				return value
			}
		}
	}
	return nil
}

// next cuts the next value off the inside of a valid array or object.
func next(text []byte) (v, rest []byte) {
	for len(text) > 0 && (text[0] <= ' ' || text[0] == ',' || text[0] == ':') {
		text = text[1:]
	}
	if len(text) == 0 || text[0] == ']' || text[0] == '}' {
		return nil, nil
	}
	end, _ := Extent(text)
	return text[:end], text[end:]
}

// Extent finds the end of the value that text starts with, and how deep it nests.
// It only matches brackets and quotes. The end is len(text) if they never close.
func Extent(text []byte) (end, deepest int) {
	depth := 0
	for end < len(text) {
		switch c := text[end]; {
		case c == '"':
			end = stringEnd(text, end)
		case c == '[' || c == '{':
			depth++
			deepest = max(deepest, depth)
			end++
		case depth == 0 && end > 0 && (c <= ' ' || c == ',' || c == ']' || c == '}'):
			return end, deepest
		case c == ']' || c == '}':
			depth--
			end++
		default:
			end++
			continue
		}
		if depth <= 0 {
			break
		}
	}
	return end, deepest
}

// stringEnd returns the offset after the string that opens at start.
func stringEnd(text []byte, start int) int {
	for at := start + 1; ; {
		quote := bytes.IndexByte(text[at:], '"')
		if quote < 0 {
			return len(text)
		}
		at += quote + 1
		backslashes := 0
		for text[at-2-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
	}
}
