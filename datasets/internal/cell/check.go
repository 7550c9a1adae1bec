package cell

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is how deep a row's lists and objects may nest.
const MaxDepth = 64

// ErrTooDeep refuses a value that nests deeper than MaxDepth.
var ErrTooDeep = fmt.Errorf("lists and objects nest deeper than the limit of %d levels", MaxDepth)

// Parse checks that text is one JSON value that decodes in only one way: no
// name twice in an object, no half of a surrogate pair, nothing but UTF-8.
// It also takes the NaN and Infinity that Python writes.
func Parse(text []byte) ([]byte, error) {
	text = bytes.Trim(text, " \t\r\n")
	if _, depth := Extent(text); depth > MaxDepth {
		return nil, ErrTooDeep
	}
	if jsontext.Value(text).IsValid() {
		return text, nil
	}
	if !utf8.Valid(text) {
		return nil, errors.New("has bytes that are not UTF-8; name the file's encoding with --encoding")
	}
	if text = quoteNonFinite(text); jsontext.Value(text).IsValid() {
		return text, nil
	}
	return nil, fmt.Errorf("not valid JSON: %s", fault(text))
}

func fault(text []byte) string {
	_, err := jsontext.NewDecoder(bytes.NewReader(text)).ReadValue()
	var syntax *jsontext.SyntacticError
	switch {
	case err == nil:
		return "more follows the first value"
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return "it is cut off"
	case !errors.As(err, &syntax):
		return err.Error()
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Sprintf("the key %.60q comes twice", syntax.JSONPointer.LastToken())
	}
	return fmt.Sprintf("%s, at byte %d", strings.TrimPrefix(syntax.Err.Error(), "jsontext: "), syntax.ByteOffset+1)
}

func quoteNonFinite(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for len(text) > 0 {
		taken := 1
		switch {
		case text[0] == '"':
			taken = stringEnd(text, 0)
			out = append(out, text[:taken]...)
		case bytes.HasPrefix(text, []byte("NaN")):
			out, taken = append(out, nan...), len("NaN")
		case bytes.HasPrefix(text, []byte("Infinity")):
			out, taken = append(out, infinity...), len("Infinity")
		case bytes.HasPrefix(text, []byte("-Infinity")):
			out, taken = append(out, negativeInfinity...), len("-Infinity")
		default:
			out = append(out, text[0])
		}
		text = text[taken:]
	}
	return out
}

// Unwrap returns the list or object that a string spells out in JSON, as a
// spreadsheet's cell does, or else v itself.
func Unwrap(v []byte) []byte {
	if !IsString(v) {
		return v
	}
	if inner, err := Parse(AppendText(nil, v)); err == nil && (IsList(inner) || IsObject(inner)) {
		return inner
	}
	return v
}
