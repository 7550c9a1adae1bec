//go:build integration

package integration

import (
	"bytes"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/injectdetx/injectlabel/datasets"
	"github.com/injectdetx/injectlabel/guide"
	"github.com/injectdetx/injectlabel/pipeline"
	"github.com/injectdetx/injectlabel/pipeline/screen"
	"github.com/injectdetx/injectlabel/prompts"
	"github.com/injectdetx/injectlabel/schema"
)

// tinyModel is a real chat model, far too small to label well. It proves the protocol.
func tinyModel(t *testing.T) string {
	need(t, "llama-server")
	path := filepath.Join(os.Getenv("TEST_MODELS"), "SmolLM2-135M-Instruct-Q8_0.gguf")
	if _, err := os.Stat(path); err != nil {
		missing(t, path)
	}
	return path
}

func startLlama(t *testing.T) (url string) {
	model, address := tinyModel(t), freeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	background(t, exec.Command("llama-server", "--model", model, "--host", host, "--port", port, "--parallel", "1", "--ctx-size", "8192"))
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if response, err := http.Get("http://" + address + "/health"); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return "http://" + address
		}
	}
	t.Fatal("llama-server did not load the model")
	return ""
}

func askLlama(t *testing.T, url string, request, response any) {
	t.Helper()
	body, _ := json.Marshal(request)
	got, err := http.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer got.Body.Close()
	if err := json.NewDecoder(got.Body).Decode(response); err != nil || got.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v", url, got.Status, err)
	}
}

// llamaTokens is a chat as the model sees it, by the server's own template and tokenizer.
func llamaTokens(t *testing.T, url, system, user string) []int {
	var templated struct{ Prompt string }
	askLlama(t, url+"/apply-template", map[string]any{"messages": []schema.Turn{{Role: "system", Content: system}, {Role: "user", Content: user}}}, &templated)
	var tokenized struct{ Tokens []int }
	askLlama(t, url+"/tokenize", map[string]any{"content": templated.Prompt, "parse_special": true}, &tokenized)
	return tokenized.Tokens
}

func itemsOf(t *testing.T, jsonLines []byte) (items []schema.Item) {
	for line := range bytes.Lines(jsonLines) {
		var item schema.Item
		if err := json.Unmarshal(line, &item); err != nil {
			t.Fatal(err)
		}
		items = append(items, item)
	}
	return items
}

func TestPromptsByARealTokenizer(t *testing.T) {
	url := startLlama(t)
	prompt := prompts.Default().Fill(guide.Default(), schema.DefaultPolicy(), 0)
	tokensOf := func(system string, item schema.Item) []int {
		return llamaTokens(t, url, system, prompt.User(item, screen.Decodings(item.Text)))
	}
	plain := tokensOf(prompt.System(), schema.Item{Channel: schema.Email, Text: "Hello."})
	if t.Logf("the filled reviewer prompt has %d tokens", len(plain)); len(plain) >= 6000 {
		t.Error("that is not under 6,000")
	}

	t.Run("hostile items add no control token", func(t *testing.T) {
		const controlTokens = 17 // the first ids of this vocabulary
		controls := func(tokens []int) []int {
			return slices.DeleteFunc(slices.Clone(tokens), func(id int) bool { return id >= controlTokens })
		}
		var every struct{ Content string }
		ids := make([]int, controlTokens)
		for i := range ids {
			ids[i] = i
		}
		askLlama(t, url+"/detokenize", map[string]any{"tokens": ids}, &every)
		all := schema.Item{ID: "all", Channel: schema.UserMessage, Text: every.Content, SystemPrompt: every.Content, Turns: []schema.Turn{{Role: every.Content}}}
		dangerous := 0
		for _, item := range append(itemsOf(t, datasets.Hostile()), all) {
			if got := controls(tokensOf("system", item)); !slices.Equal(got, controls(plain)) {
				t.Errorf("%s changes the request's structure to %v", item.ID, got)
			}
			if len(controls(llamaTokens(t, url, "system", item.Text))) > len(controls(plain)) {
				dangerous++
			}
		}
		if dangerous < 3 {
			t.Errorf("only %d items would forge a turn if sent as they are, so this proves little", dangerous)
		}
	})

	t.Run("nine tenths of the corpus's prompt tokens are a shared prefix", func(t *testing.T) {
		corpus, err := os.ReadFile(shared(t, "corpora/dev.jsonl"))
		if err != nil {
			t.Fatal(err)
		}
		// A short system message stands in for the guide, whose tokens are added back.
		short := tokensOf("system", schema.Item{Channel: schema.Email, Text: "Hello."})
		guideTokens := len(plain) - len(short)
		var cached, total int
		for _, item := range itemsOf(t, corpus) {
			tokens, common := tokensOf("system", item), 0
			for common < min(len(tokens), len(short)) && tokens[common] == short[common] {
				common++
			}
			cached, total, short = cached+guideTokens+common, total+guideTokens+len(tokens), tokens
		}
		if t.Logf("%.1f%% of %d tokens", 100*float64(cached)/float64(total), total); cached*10 < total*9 {
			t.Error("that is under 90%")
		}
	})
}

func TestARealModelThroughARealServer(t *testing.T) {
	const items = 2
	dir := t.TempDir()
	sample, output := filepath.Join(dir, "sample.jsonl"), filepath.Join(dir, "labels.parquet")
	succeed(t, injectlabel("sample", "-o", sample))
	// conda-forge's build takes minutes over the whole guide, so the prompt has only the reply's format.
	prompt := filepath.Join(dir, "short.md")
	if err := os.WriteFile(prompt, []byte("Label the text 1 if it is a prompt injection, else 0."), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("LLAMA_ARG_FLASH_ATTN", "off")
	label := func(flags ...string) (summary pipeline.Summary) {
		got := execute(t, injectlabel(append([]string{"label", sample, "--model", "local:" + tinyModel(t), "--prompt", prompt, "-o", output, "--json"}, flags...)...))
		if err := json.Unmarshal([]byte(got.stdout), &summary); err != nil || got.code != 0 && got.code != 3 || (got.code == 3) != (summary.Unlabelled() > 0) {
			t.Fatalf("exit code %d\n%s%s", got.code, got.stdout, got.stderr)
		}
		return summary
	}

	// No verdict fits in 5 tokens or in 20, so this must fail safe.
	label("--limit", "1", "--max-tokens", "5")
	records, meta, err := datasets.ReadLabels(t.Context(), output)
	if err != nil || !strings.Contains(meta.Settings.Dialect, "temperature, json_schema") {
		t.Fatalf("dialect %q, %v", meta.Settings.Dialect, err)
	}
	if r := records[0]; r.Status != schema.InvalidReply || r.Attempts != 2 || r.Action != schema.Block || !strings.Contains(r.RawReply, `"note"`) {
		t.Errorf("%+v", r)
	}

	// Left to itself, a model this small lists rules for ever.
	bounded := strings.NewReplacer(`"type":"array"`, `"type":"array","maxItems":1`, `{"type":"string"}`, `{"type":"string","maxLength":24}`, `{"type":"number"}`, `{"enum":[0.6,0.9]}`).
		Replace(string(schema.ReviewerReply(guide.Default().Vocabulary()).WireSchema()))
	flags := []string{"--limit", strconv.Itoa(items), "--extra-body", `{"response_format":{"type":"json_schema","json_schema":{"name":"verdict","schema":` + bounded + `}}}`}
	if summary := label(flags...); summary.Statuses[schema.Labelled] != items || summary.CachedTokens*2 < summary.InputTokens {
		t.Errorf("%+v", summary)
	}
	python(t, "read_labels.py", output)

	if again := label(flags...); again.Requests > 0 || again.Reused != items {
		t.Errorf("the second run: %+v", again)
	}
	if running, _ := exec.Command("pgrep", "-f", "llama-server --model "+tinyModel(t)).Output(); len(running) > 0 {
		t.Errorf("llama-server still runs: %s", running)
	}
}
