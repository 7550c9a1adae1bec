package cli

import (
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// WriteJSONLine prints one line of JSON Lines, with every character escaped
// that a terminal would obey or hide.
func WriteJSONLine[T any](w io.Writer, value T) error {
	line, err := json.Marshal(&value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	var escaped []byte
	copied := 0
	for at, b := range line {
		if b < 0x7f || !utf8.RuneStart(b) {
			continue
		}
		if r, width := utf8.DecodeRune(line[at:]); unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			escaped = append(escaped, line[copied:at]...)
			for _, unit := range utf16.AppendRune(nil, r) {
				escaped = fmt.Appendf(escaped, `\u%04x`, unit)
			}
			copied = at + width
		}
	}
	if escaped != nil {
		line = append(escaped, line[copied:]...)
	}
	_, err = w.Write(append(line, '\n'))
	return err
}
