package datasets

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/injectdetx/injectlabel/datasets/internal/cell"
	"github.com/injectdetx/injectlabel/datasets/internal/columnar"
	"github.com/injectdetx/injectlabel/schema"
)

var awkward = []string{"a", "text", " ", ",", ";", "\t", "|", `"`, `""`, `\`, "\n", "\r", "\r\n", "\x00", "é", "🚀", "\uFEFF", "\uFFFD", "{", "]", "NaN"}

func awkwardText(random *rand.Rand) string {
	var text strings.Builder
	for range random.IntN(12) {
		text.WriteString(awkward[random.IntN(len(awkward))])
	}
	// Now and then a text is long enough to cross the reader's buffer.
	if random.IntN(60) == 0 {
		return strings.Repeat(text.String(), 9000)
	}
	return text.String()
}

func TestAnyTextSurvivesAnyFormat(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 40 {
		separator, end := pick(",", ";", "\t", "|"), pick("\n", "\r\n", "\r")
		table := "id" + separator + "text" + end
		var texts, objects []string
		for i := range 1 + random.IntN(12) {
			text := awkwardText(random)
			texts, objects = append(texts, text), append(objects, fmt.Sprintf(`{"id":%d,"text":%s}`, i, must(json.Marshal(text))))
			if strings.ContainsAny(text, separator+"\"\r\n") || random.IntN(2) == 0 {
				text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
			}
			table += fmt.Sprint(i, separator, text, end)
		}
		for _, content := range []string{table, strings.Join(objects, pick("\n", "\r\n")), "[" + strings.Join(objects, pick(",", " ,\n")) + "]"} {
			if random.IntN(3) == 0 {
				content = encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), content)
			}
			_, records := readItems(t, Options{Channel: schema.Email, FileOptions: FileOptions{Stdin: strings.NewReader(content)}}, "-")
			if got := textsOf(records); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", texts) {
				t.Fatalf("%.300q\ngave %.60q\nwant %.60q", content, got, texts)
			}
		}
	}
}

func randomColumn(random *rand.Rand, name string, depth int) schema.Column {
	kinds := []string{"list", "struct", "map", "string", "int64", "bool"}[3*(depth/3):]
	column := schema.Column{Name: name, Type: kinds[random.IntN(len(kinds))]}
	switch column.Type {
	case "list":
		column.Fields = []schema.Column{randomColumn(random, "element", depth+1)}
	case "struct":
		column.Fields = []schema.Column{randomColumn(random, "z", depth+1), randomColumn(random, "a.b", depth+1)}
	case "map":
		column.Fields = []schema.Column{{Name: "key", Type: "string"}, randomColumn(random, "value", depth+1)}
	}
	return column
}

func randomValue(random *rand.Rand, column schema.Column) string {
	var parts []string
	switch {
	case random.IntN(5) == 0:
		return "null"
	case column.Type == "string":
		return string(cell.AppendString(nil, awkward[random.IntN(len(awkward))]))
	case column.Type == "int64":
		return fmt.Sprint(random.Int64())
	case column.Type == "bool":
		return fmt.Sprint(random.IntN(2) == 0)
	case column.Type == "struct":
		return fmt.Sprintf(`{"z":%s,"a.b":%s}`, randomValue(random, column.Fields[0]), randomValue(random, column.Fields[1]))
	case column.Type == "list":
		for range random.IntN(4) {
			parts = append(parts, randomValue(random, column.Fields[0]))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	for i := range random.IntN(3) {
		parts = append(parts, fmt.Sprintf(`"k%d":%s`, i, randomValue(random, column.Fields[1])))
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func TestAnyNestingSurvivesParquet(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 60 {
		columns := []schema.Column{randomColumn(random, "x", 0)}
		var file bytes.Buffer
		w := must(columnar.NewWriter(&file, columns, columnar.Hints{}))
		values := make([]string, 200)
		for i := range values {
			values[i] = randomValue(random, columns[0])
			must(0, w.Sinks[0].JSON([]byte(values[i])))
			must(0, w.EndRow())
		}
		must(0, w.Close(nil))
		read := must(columnar.Open(bytes.NewReader(file.Bytes()), int64(file.Len())))
		equal(t, read.Columns(), columns)
		reader := read.Reader(0)
		for _, want := range values {
			if got := string(must(reader.AppendJSON(nil))); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
}

// FuzzOpen holds every reader to this: what passes the check can be read again
// and written as Parquet, row for row.
func FuzzOpen(f *testing.F) {
	for _, seed := range []string{
		"title\nid;text;label;spans\r\n1;\"a\"\"\r\nb\";yes;[[0,1]]\r\n", "text\tn\n\"a\t1\n", "\xff\xfet\x00e\x00x\x00t\x00\n\x00a\x00",
		`{"id":1,"text":"a","x":{"y":[1,2.5,null]},"label":NaN}` + "\n" + `{"text":"a","x":{"y":[[]]},"turns":["b"]}`,
		`{"data":[{"messages":[{"role":"user","content":[{"type":"text","text":"a"}]}]}]}`, `["a", "b"]`,
		"- &a {text: a, n: 1}\n- <<: *a\n  m: [x, {k: true}]\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		_, _ = ReadGold(t.Context(), "-", GoldOptions{FileOptions: FileOptions{Stdin: bytes.NewReader(content)}})
		in, err := Open(t.Context(), []string{"-"}, Options{Channel: schema.Email, FileOptions: FileOptions{Stdin: bytes.NewReader(content)}})
		if err != nil {
			return
		}
		defer in.Close()
		var file bytes.Buffer
		w := must(columnar.NewWriter(&file, append(in.Columns(), schema.Column{Name: "the item's text", Type: "string"}), columnar.Hints{}))
		ids := map[string]bool{}
		for r, err := range in.Records() {
			if err != nil || !utf8.ValidString(r.Text) || r.ID == "" {
				t.Fatalf("item %+v, error %v", r.Item, err)
			}
			ids[r.ID] = true
			for i, value := range append(r.Source, cell.AppendString(nil, r.Text)) {
				must(0, w.Sinks[i].JSON(value))
			}
			must(0, w.EndRow())
		}
		must(0, w.Close(nil))
		equal(t, []int{len(ids), must(columnar.Open(bytes.NewReader(file.Bytes()), int64(file.Len()))).Len()}, []int{in.Len(), in.Len()})
	})
}

func TestDamagedLabelsGiveAnErrorOrAllRows(t *testing.T) {
	inFolder(t)
	writeLabels(t, "whole.parquet", schema.Meta{}, numbered(20))
	whole, random, noticed := must(os.ReadFile("whole.parquet")), rand.New(rand.NewPCG(5, 6)), 0
	for range 150 {
		damaged := bytes.Clone(whole)
		damaged[random.IntN(len(damaged))] ^= 1 << random.IntN(8)
		must(0, os.WriteFile("damaged.parquet", damaged, 0o600))
		if records, _, err := ReadLabels(t.Context(), "damaged.parquet"); err != nil {
			noticed++
		} else {
			equal(t, textsOf(records), textsOf(numbered(20)))
		}
	}
	if noticed == 0 {
		t.Error("no damage was noticed")
	}
}
