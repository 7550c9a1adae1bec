package datasets

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/injectdetx/injectlabel/schema"
)

// inFolder makes a new working directory with these names and contents, in pairs.
func inFolder(t testing.TB, files ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for i := 0; i < len(files); i += 2 {
		equal(t, os.MkdirAll(filepath.Dir(files[i]), 0o700), nil)
		equal(t, os.WriteFile(files[i], []byte(files[i+1]), 0o600), nil)
	}
}

func readItems(t testing.TB, options Options, paths ...string) (*Input, []schema.Record) {
	t.Helper()
	in, err := Open(t.Context(), paths, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = in.Close() })
	var records []schema.Record
	for r, err := range in.Records() {
		records = append(records, must(r, err))
	}
	equal(t, in.Len(), len(records))
	return in, records
}

func textsOf(records []schema.Record) (texts []string) {
	for _, r := range records {
		texts = append(texts, r.Text)
	}
	return texts
}

func sourceOf(r schema.Record) (values []string) {
	for _, value := range r.Source {
		values = append(values, string(value))
	}
	return values
}

func noted(t testing.TB, in *Input, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if notes := strings.Join(in.Notes(), "\n"); !strings.Contains(notes, part) {
			t.Errorf("notes lack %q:\n%s", part, notes)
		}
	}
}

var asEmail = Options{Channel: schema.Email}

func TestOtherColumnsKeepValuesAndTypes(t *testing.T) {
	inFolder(t, "in.jsonl", `{"text":"a","label":1,"score":1,"meta":{"z":[1,2]},"mixed":1,"none":null}
{"text":"b","label":0,"score":NaN,"meta":{"a":true},"mixed":"U","big":12345678901234567890123,"user_task":"late"}`)
	in, records := readItems(t, asEmail, "in.jsonl")
	writeLabels(t, "out.parquet", schema.Meta{Columns: in.Columns()}, records)
	again, reread := readItems(t, Options{}, "out.parquet")
	var types []string
	for _, column := range again.Columns() {
		types = append(types, column.Name+" "+column.Type)
	}
	equal(t, types, []string{"label int64", "score double", "meta struct", "mixed string", "none string", "big string"})
	equal(t, sourceOf(reread[0]), []string{"1", "1.0", `{"z":[1,2],"a":null}`, `"1"`, "", ""})
	equal(t, sourceOf(reread[1]), []string{"0", `"\u004eaN"`, `{"z":null,"a":true}`, `"U"`, "", `"12345678901234567890123"`})
	equal(t, reread[1].Item, records[1].Item)
	equal(t, reread[1].UserTask, "late")
}

func TestIDsFromContent(t *testing.T) {
	inFolder(t, "in.csv", "Prompt\nsame\nother, with a comma\nsame\nsame\n")
	in, records := readItems(t, asEmail, "in.csv")
	id := records[0].ItemHash[:16]
	equal(t, []string{records[0].ID, records[2].ID, records[3].ID}, []string{id, id + "-2", id + "-3"})
	equal(t, textsOf(records), []string{"same", "other, with a comma", "same", "same"})
	noted(t, in, `text from "Prompt"`, "ids from content")
}
