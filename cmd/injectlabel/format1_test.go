package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// The files in testdata/format1 are what users of the first release have stored.
// Every later release must pass this test with them as they are.
func TestFormat1FilesOpenWhole(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/format1")); err != nil {
		t.Fatal(err)
	}
	run := func(line string) []byte {
		t.Helper()
		cmd := exec.Command("injectlabel", strings.Fields(line)...)
		cmd.Dir = dir
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		return out
	}
	want, _ := os.ReadFile(filepath.Join(dir, "rows.jsonl"))
	hasRows := func(file string, but ...string) {
		t.Helper()
		wanted, got := json.NewDecoder(bytes.NewReader(want)), json.NewDecoder(bytes.NewReader(run("show --format jsonl "+file)))
		for range 6 {
			var wantRow, gotRow map[string]any
			if wanted.Decode(&wantRow) != nil || got.Decode(&gotRow) != nil {
				t.Fatalf("%s lacks rows", file)
			}
			for _, column := range but {
				delete(wantRow, column)
			}
			for column, value := range wantRow {
				if !reflect.DeepEqual(gotRow[column], value) {
					t.Errorf("%s, row %v: %s is %v, want %v", file, wantRow["id"], column, gotRow[column], value)
				}
			}
		}
	}
	hasRows("labels.parquet")

	if trail := run("show labels.parquet --id invalid --store store.db"); bytes.Count(trail, []byte("{}")) < 3 {
		t.Errorf("the audit trail lacks a try:\n%s", trail)
	}
	// The store still answers: nothing is sent, and the rows are the same.
	if err := os.WriteFile(filepath.Join(dir, "guide.md"), run("guide show labels.parquet --markdown"), 0o600); err != nil {
		t.Fatal(err)
	}
	run("label items.jsonl --offline --model fake --base-url http://127.0.0.1:18099/v1 --guide guide.md --prompt prompt.md " +
		"--price 1,1,2 --store store.db --max-unlabelled 0.5 -o again.parquet")
	hasRows("again.parquet", "screen_verdict", "screen_rules")
}
