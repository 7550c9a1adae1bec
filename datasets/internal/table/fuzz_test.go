package table

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"
)

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error    { return nil }
func (memoryFile) Version() string { return "" }

// FuzzRows checks that every row is either faulty or made of valid cells, and that lines never go back.
func FuzzRows(f *testing.F) {
	for _, seed := range []string{
		"title\nid;text\r\n1;\"a\"\"\r\nb\"\r\n", "sep=|\ntext|n\ra|\"1\"x\r", "text\tn\n\"a\t1\n", "id, text\n1, \"caf\xe9\"\n",
		"\xff\xfet\x00e\x00x\x00t\x00\n\x00\x3d\xd8\x80\xde", `{"text":"a\"\\","x":[1,{"y":-Infinity}]}` + "\n\"b\"\n",
		`{"data":[{"text":"a"} , [{"role":"user"}]]}`, "{\n\"text\":1}[2]", "- &a {text: a, n: 1}\n- <<: [*a]\n  m: [x, {k: true}]\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		file := memoryFile{bytes.NewReader(content)}
		table, err := Detect("input", file, Options{Known: func(name string) bool { return name == "text" || name == "id" }})
		if err != nil {
			return
		}
		last := 1
		_ = table.Rows(file, func(row *Row) bool { // refusing a file is allowed
			names := map[string]bool{}
			for _, c := range row.Cells {
				if valid := utf8.ValidString(c.Name) && utf8.Valid(c.Value) && (c.Value == nil || json.Valid(c.Value)); !valid || names[c.Name] {
					t.Fatalf("line %d has the cell %q: %q", row.Line, c.Name, c.Value)
				}
				names[c.Name] = true
			}
			if row.Line < last {
				t.Fatalf("line %d comes after line %d", row.Line, last)
			}
			last = row.Line
			return true
		})
	})
}
