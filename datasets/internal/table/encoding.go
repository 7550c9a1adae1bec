package table

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"github.com/injectdetx/injectlabel/datasets/internal/storage"
)

const (
	byteOrderMark = "\uFEFF"
	// undecodable stands for bytes that a decoder cannot read. It is not UTF-8,
	// so the row that has it is reported, with its line.
	undecodable = 0xFF
	// encodingEvidence is how much of a CSV file decides between UTF-8 and Windows-1252.
	encodingEvidence = 64 << 20
)

var errUndecodable = errors.New("has bytes that cannot be decoded; name the file's encoding with --encoding")

// text reads the file as UTF-8, without a leading byte-order mark.
func (t *Table) text(file storage.File) io.ReadCloser {
	stream := unpack(file)
	decoded := bufio.NewReader(t.decode(stream))
	if start, _ := decoded.Peek(len(byteOrderMark)); string(start) == byteOrderMark {
		_, _ = decoded.Discard(len(byteOrderMark))
	}
	return struct {
		io.Reader
		io.Closer
	}{decoded, stream}
}

// detectEncoding reports whether the file or the user said what the encoding is.
func (t *Table) detectEncoding(head []byte) (marked bool, err error) {
	named := strings.ReplaceAll(strings.ToLower(t.options.Encoding), "_", "-")
	starts := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }
	unmarked16 := func(zero int) bool {
		return named == "" && len(head) >= 4 && head[zero] == 0 && head[zero+2] == 0 && head[1-zero] != 0
	}
	t.decode = func(r io.Reader) io.Reader { return r }
	switch {
	case starts(byteOrderMark), named == "utf-8", named == "utf8", named == "utf-8-sig":
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		t.decode = func(r io.Reader) io.Reader {
			return utf32.UTF32(utf32.LittleEndian, utf32.ExpectBOM).NewDecoder().Reader(r)
		}
	case starts("\xfe\xff"), named == "utf-16be", unmarked16(0):
		t.decode = decodeUTF16(binary.BigEndian)
	case starts("\xff\xfe"), named == "utf-16le", named == "utf-16", unmarked16(1):
		t.decode = decodeUTF16(binary.LittleEndian)
	case named == "":
		return false, nil
	default:
		charset, err := htmlindex.Get(strings.NewReplacer("latin-", "latin", "mac-roman", "mac", "cp932", "sjis").Replace(named))
		if err != nil {
			return false, fmt.Errorf("unknown --encoding %q; use a name such as utf-8, utf-16, windows-1252 or shift_jis", t.options.Encoding)
		}
		t.decode = decodeCharset(charset)
	}
	return true, nil
}

// detectWindows1252 takes a CSV file for Windows-1252 if nearly all of its lines
// beyond ASCII are not UTF-8. Otherwise those lines are damage, and are reported.
func (t *Table) detectWindows1252(file storage.File, head []byte) ([]byte, error) {
	stream := unpack(file)
	defer stream.Close()
	text := newWindow(io.LimitReader(stream, encodingEvidence))
	valid, invalid := 0, 0
	for valid < 1000 {
		line, err := text.line()
		if err != nil || text.consumed >= encodingEvidence {
			break // reading the rows meets the same error, at a known line
		}
		if !utf8.Valid(line) {
			invalid++
		} else if utf8.RuneCount(line) < len(line) {
			valid++
		}
	}
	if invalid <= 20*valid {
		return head, nil
	}
	t.note("read as Windows-1252, since it is not UTF-8 (--encoding names another)")
	t.decode = decodeCharset(charmap.Windows1252)
	return readHead(t.text(file))
}

func decodeCharset(charset encoding.Encoding) func(io.Reader) io.Reader {
	return func(r io.Reader) io.Reader {
		return transform.NewReader(r, transform.Chain(charset.NewDecoder(), strict{next: func(src []byte) (rune, int) {
			if !utf8.FullRune(src) {
				return 0, 0
			}
			if r, size := utf8.DecodeRune(src); r != utf8.RuneError {
				return r, size
			}
			return -1, len("\uFFFD")
		}}))
	}
}

// decodeUTF16 is here because x/text hides half a surrogate pair behind U+FFFD.
func decodeUTF16(order binary.ByteOrder) func(io.Reader) io.Reader {
	next := func(src []byte) (rune, int) {
		if len(src) < 2 {
			return 0, 0
		}
		first := rune(order.Uint16(src))
		switch {
		case !utf16.IsSurrogate(first):
			return first, 2
		case len(src) < 4:
			return 0, 0
		}
		if r := utf16.DecodeRune(first, rune(order.Uint16(src[2:]))); r != utf8.RuneError {
			return r, 4
		}
		return -1, 2
	}
	return func(r io.Reader) io.Reader { return transform.NewReader(r, strict{next: next}) }
}

// strict writes as UTF-8 the runes that next decodes. A size of 0 asks for more
// input, and a negative rune is undecodable.
type strict struct {
	transform.NopResetter
	next func(src []byte) (r rune, size int)
}

func (s strict) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		r, size := s.next(src[read:])
		switch {
		case len(dst)-written < utf8.UTFMax:
			return written, read, transform.ErrShortDst
		case size == 0 && !atEOF:
			return written, read, transform.ErrShortSrc
		case size == 0:
			r, size = -1, len(src)-read
		}
		if read += size; r < 0 {
			dst[written] = undecodable
			written++
		} else {
			written += utf8.EncodeRune(dst[written:], r)
		}
	}
	return written, read, nil
}
