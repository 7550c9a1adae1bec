package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/injectdetx/injectlabel/pipeline/llm/llmtest"
)

func init() {
	scriptCommands["keyword-endpoint"] = startKeywordEndpoint
	scriptCommands["garbled-rows"] = writeGarbledRows
	scriptCommands["keyword-calls"] = checkKeywordCalls
}

// keyword-endpoint NAME WORD starts a fake at $NAME that labels 1 what has WORD,
// U what has "maybe", and gives no valid reply to what has "garble". It fills in
// $NAME in models.yaml too.
func startKeywordEndpoint(ts *testscript.TestScript, _ bool, args []string) {
	fake := llmtest.New(func(r llmtest.Request) llmtest.Response {
		switch flagged := strings.Contains(r.Text, args[1]); {
		case strings.Contains(r.Text, "garble"):
			return llmtest.Response{Content: "no"}
		case strings.Contains(r.System, "is_injection"):
			return llmtest.Response{Content: fmt.Sprintf(`{"is_injection":%t,"confidence_score":0.9}`, flagged)}
		case flagged:
			return llmtest.Injection(args[1], 0.95, "R4")
		case strings.Contains(r.Text, "maybe"):
			return llmtest.Undecidable(0.5, "R16")
		}
		return llmtest.Benign(0.8, "R2")
	})
	ts.Setenv(args[0], fake.URL)
	if config, err := os.ReadFile(ts.MkAbs("models.yaml")); err == nil {
		ts.Check(os.WriteFile(ts.MkAbs("models.yaml"), []byte(strings.ReplaceAll(string(config), "$"+args[0], fake.URL)), 0o644))
	}
	keywordEndpoints.Store(fake.URL, fake)
	ts.Defer(fake.Close)
}

var keywordEndpoints sync.Map

// keyword-calls NAME N checks how many calls that fake has had.
func checkKeywordCalls(ts *testscript.TestScript, _ bool, args []string) {
	fake, _ := keywordEndpoints.Load(ts.Getenv(args[0]))
	if got := strconv.Itoa(fake.(*llmtest.Server).Calls()); got != args[1] {
		ts.Fatalf("%s has had %s calls, want %s", args[0], got, args[1])
	}
}

// garbled-rows FILE N writes an input to which a keyword endpoint gives no valid reply.
func writeGarbledRows(ts *testscript.TestScript, _ bool, args []string) {
	n, err := strconv.Atoi(args[1])
	ts.Check(err)
	rows := []byte("id,text,gold\n")
	for i := range n {
		rows = fmt.Appendf(rows, "r%d,garble %d,%d\n", i, i, i%2)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), rows, 0o644))
}
