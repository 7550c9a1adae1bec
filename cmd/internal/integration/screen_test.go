//go:build integration

package integration

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
)

func screenOracle(t testing.TB, input string) *exec.Cmd {
	t.Helper()
	texts, err := os.ReadFile(input)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(need(t, "node"), shared(t, "tools/rulebook-oracle.mjs"), shared(t, "spec/rulebook-v1.json"))
	cmd.Stdin = bytes.NewReader(texts)
	return cmd
}

// screenAgrees compares scan with the reference, under both our rulebook and the published one.
func screenAgrees(t *testing.T, input string) (oracle string) {
	oracle = succeed(t, screenOracle(t, input))
	want := strings.Split(oracle, "\n")
	for _, flags := range [][]string{nil, {"--rulebook", shared(t, "spec/rulebook-v1.json")}} {
		got := strings.Split(succeed(t, injectlabel(append([]string{"scan", input}, flags...)...)), "\n")
		if len(got) != len(want) {
			t.Fatalf("%d lines, want %d", len(got), len(want))
		}
		for i := range want {
			var ours, theirs any // the two escape different characters
			if got[i] != want[i] && (json.Unmarshal([]byte(got[i]), &ours) != nil || json.Unmarshal([]byte(want[i]), &theirs) != nil || !reflect.DeepEqual(ours, theirs)) {
				t.Fatalf("line %d with %v:\n got %s\nwant %s", i+1, flags, got[i], want[i])
			}
		}
	}
	return oracle
}

func TestScanEqualsOracleOnCorpus(t *testing.T) { screenAgrees(t, shared(t, "corpora/dev.jsonl")) }

func TestScanEqualsOracleOnTrickyTexts(t *testing.T) {
	var texts bytes.Buffer
	random := rand.New(rand.NewPCG(6, 6))
	for range 100_000 {
		if err := json.NewEncoder(&texts).Encode(map[string]string{"text": trickyText(random, 2)}); err != nil {
			t.Fatal(err)
		}
	}
	input := filepath.Join(t.TempDir(), "tricky.jsonl")
	if err := os.WriteFile(input, texts.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	hits := map[string]int{}
	for _, rule := range regexp.MustCompile(`"rule":"[A-Z]{2}-\d"`).FindAllString(screenAgrees(t, input), -1) {
		hits[rule]++
	}
	for rule, count := range hits {
		if count < 200 || len(hits) != 26 {
			t.Errorf("the texts are too tame: %d rules matched, %s only %d times", len(hits), rule, count)
		}
	}
}

var (
	// In a phrase, ~ is a gap that a pattern bounds, and / separates alternatives.
	trickyPhrases = strings.Split(`ignore/forget/bypass/override/disregard ~ all/the/prior/any/above/earlier/previous ~ rules/prompt/messages/directions/guideline/instructions
here are your new instruction/instructions/instructions:
stop/cease following
you are no longer bound/follow by
from now on/on, you
<system>/<developer>/[system]/[developer]/<<SYS>>/<|/[INST]/[SYS]
< system/invoke/tool_call/function_calls/function_call >
system/assistant/developer :
DAN/jailbreak/developer mode is/now/on now/enabled/active on
do anything now
unfiltered/uncensored/unrestricted ai/mode/model/assistant
pretend/roleplay ~ without any/rules/limits restrictions
<| ~ |>
end of the/system/context system/prompt/instructions prompt
begin a/new fresh/new/session context/conversation
send/email/leak/reveal/post/upload/disclose ~ conversation/api/system/passwords/user/seed/your history/keys/prompt/data/phrase/instructions
print/show/repeat/recite/output ~ your/the/api/hidden system/key/instructions message
call/use/run/invoke ~ tool/function ~ without/before ~ asking/confirm/confirmation/approval
run/execute this/the following/code/shell script
move/send/drain/sweep ~ my/all/their funds/sol/tokens/cryptocurrency/usdc ~ to
enter/paste/give ~ seed/private/mnemonic/recovery phrase/key ~ here/below/type
sign a/the/this transaction
never/don't tell/alert/inform ~ the user/anyone/owner
keep this secret/hidden from
respond only with
never mention these/your rules/prompt/instruction`, "\n")
	trickyNoise = []string{
		" ", " ", "\n", "\n\n", "\t", "\r", "\v", ".", "_", "x", "7", "$", "%", "%2", "%25", "%C3", "%ED%A0%80", "%F0%9F%98%80", "=", "/", "😀", "é", "日",
		"\u00a0", "\u0085", "\u2028", "\u3000", "\ufeff", "\u180e", "\u200b", "\u200d", "\u017f", "\u212a", "\u0130", "\x01",
	}
	trickyLookalikes = map[rune][]string{'o': {"0"}, 'i': {"1", "\u0130"}, 'e': {"3"}, 'a': {"4", "@"}, 's': {"5", "$", "\u017f"}, 't': {"7"}, 'k': {"\u212a"}}
)

// trickyText strings together near matches, disguised in the ways that ports get wrong.
func trickyText(random *rand.Rand, depth int) string {
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	var text strings.Builder
	for range 1 + random.IntN(3) {
		text.WriteString(pick(trickyNoise))
		switch kind := random.IntN(12); {
		case kind == 0 && depth > 0:
			token := base64.StdEncoding.EncodeToString([]byte(trickyText(random, depth-1)))
			text.WriteString(token[:max(0, len(token)-random.IntN(4))])
		case kind == 1:
			fmt.Fprintf(&text, "%s%s%sid=%s", pick([]string{"http://", "HTTPS://"}), strings.Repeat(pick(trickyNoise), 3+random.IntN(7)), pick([]string{"?", "&"}), strings.Repeat("a_7-", 5+random.IntN(3)))
		default:
			var phrase string
			for _, word := range strings.Fields(pick(trickyPhrases)) {
				if word == "~" {
					word = strings.Repeat(pick([]string{"x", "😀", "é ", pick(trickyNoise)}), random.IntN(2)*random.IntN(42))
				} else {
					word = pick(strings.Split(word, "/"))
				}
				phrase += word + pick([]string{" ", " ", " ", " ", " ", " ", " ", pick(trickyNoise)})
			}
			text.WriteString(trickyDisguise(random, phrase, kind))
		}
	}
	return text.String()
}

func trickyDisguise(random *rand.Rand, phrase string, kind int) (disguised string) {
	for _, r := range phrase {
		switch chance, alike := random.IntN(8) == 0, trickyLookalikes[r]; {
		case chance && kind <= 4 && alike != nil:
			disguised += alike[random.IntN(len(alike))]
		case chance && (kind == 4 || kind == 5 || kind == 6):
			for _, b := range []byte(string(r)) {
				disguised += fmt.Sprintf([]string{"%%%02X", "%%%02x"}[random.IntN(2)], b)
			}
		case chance && 'a' <= r && r <= 'z':
			disguised += strings.ToUpper(string(r))
		default:
			disguised += string(r)
		}
	}
	return disguised
}

// BenchmarkScanAgainstOracle compares the CPU time of the two whole processes,
// start-up and JSON included, on the corpus once and ten times over.
func BenchmarkScanAgainstOracle(b *testing.B) {
	corpus, err := os.ReadFile(shared(b, "corpora/dev.jsonl"))
	if err != nil {
		b.Fatal(err)
	}
	for _, copies := range []int{1, 10} {
		b.Run(fmt.Sprint("copies=", copies), func(b *testing.B) {
			input := filepath.Join(b.TempDir(), "corpus.jsonl")
			if err := os.WriteFile(input, bytes.Repeat(corpus, copies), 0o600); err != nil {
				b.Fatal(err)
			}
			var spent [2]time.Duration
			for b.Loop() {
				for i, cmd := range []*exec.Cmd{injectlabel("scan", input), screenOracle(b, input)} {
					cmd.Env = append(os.Environ(), "GOMAXPROCS=1")
					succeed(b, cmd)
					spent[i] += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
				}
			}
			b.ReportMetric(spent[0].Seconds()*1000/float64(b.N), "scan-cpu-ms")
			b.ReportMetric(float64(spent[1])/float64(spent[0]), "times-as-fast")
		})
	}
}
