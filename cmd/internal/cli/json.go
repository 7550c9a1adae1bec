package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"
)

// WriteJSON prints a command's --json result.
func WriteJSON[T any](w io.Writer, result T) error {
	encoded, err := json.Marshal(result)
	if err != nil {
		return err
	}
	// Formatting also undoes the escaping of <, > and &, which only hinders a reader.
	value := jsontext.Value(encoded)
	if err := value.Format(jsontext.Multiline(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	var out strings.Builder
	for _, r := range string(value) {
		// JSON lets some characters through raw that a terminal would obey or hide.
		if r < 0x7f || !unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	_, err = fmt.Fprintln(w, out.String())
	return err
}
