package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// scanWindow is the read buffer, and the longest first line that is recognised.
const scanWindow = 1 << 18

var scanLenience = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

func scanTextOf(line []byte) (string, bool) {
	var row struct {
		Text *string `json:"text"`
	}
	if json.Unmarshal(line, &row, scanLenience) != nil || row.Text == nil {
		return "", false
	}
	return *row.Text, true
}

// scanIsPlain reports whether the input starts with a line such as {"text": "..."}.
// It reads no further than that line, so that a pipe can be answered as it comes.
func scanIsPlain(in *bufio.Reader) bool {
	for {
		head, err := in.Peek(in.Buffered() + 1)
		if err == nil {
			head, _ = in.Peek(in.Buffered())
		}
		if line, _, whole := bytes.Cut(head, []byte("\n")); whole || err != nil {
			_, ok := scanTextOf(line)
			return ok
		}
	}
}

// scanLines screens plain JSON Lines in one pass. Nothing is paid for, so there
// is no need for the checking pass of other commands, which costs more than the
// scan. A bad line is answered with an error in its place.
func (p *scanPrinter) scanLines(in *bufio.Reader) error {
	for number := 1; ; number++ {
		if in.Buffered() == 0 {
			if err := p.out.Flush(); err != nil {
				return err
			}
		}
		line, readErr := in.ReadBytes('\n')
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return readErr
		}
		var err error
		if text, ok := scanTextOf(line); ok {
			err = p.print("", text)
		} else if len(bytes.TrimSpace(line)) > 0 {
			p.badLines++
			_, err = fmt.Fprintf(p.out, `{"error":"line %d: expected {\"text\": string}"}`+"\n", number)
		}
		if err != nil || readErr != nil {
			return err
		}
	}
}
