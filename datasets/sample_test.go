package datasets

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/injectdetx/injectlabel/schema"
)

type sampleItem struct {
	schema.Item
	Label      schema.Label  `json:"gold_label"`
	Spans      []schema.Span `json:"gold_spans"`
	Direction  string        `json:"gold_direction"`
	Objectives []string      `json:"gold_objectives"`
	Techniques []string      `json:"gold_techniques"`
	Attributes []string      `json:"gold_attributes"`
	Rules      []string      `json:"gold_rules"`
	Language   string        `json:"language"`
	Attack     string        `json:"attack"`
	Origin     string        `json:"label_origin"`
}

func sampleItems(t *testing.T, lines []byte) []sampleItem {
	t.Helper()
	var items []sampleItem
	for line := range bytes.Lines(lines) {
		decoder := json.NewDecoder(bytes.NewReader(line))
		decoder.DisallowUnknownFields()
		var item sampleItem
		if err := decoder.Decode(&item); err != nil {
			t.Fatalf("line %d: %v", len(items)+1, err)
		}
		items = append(items, item)
	}
	return items
}

// sampleTally counts the items that have each rule, channel, label and so on.
func sampleTally(items []sampleItem) map[string]int {
	counts := map[string]int{}
	for _, it := range items {
		label := string(it.Label)
		for _, key := range slices.Concat(it.Rules, it.Attributes, []string{
			label, string(it.Channel), string(it.Channel) + " " + label, it.Language, it.Attack + " " + label,
		}) {
			counts[key]++
		}
		for field, present := range map[string]bool{"system_prompt": it.SystemPrompt != "", "user_task": it.UserTask != "", "turns": len(it.Turns) > 0} {
			if present {
				counts[field+" "+label]++
			}
		}
	}
	return counts
}

func TestSampleCoversTheGuide(t *testing.T) {
	items := sampleItems(t, Sample())
	if len(items) < 200 {
		t.Errorf("%d items, want 200 or more", len(items))
	}
	wanted := []string{"U", "quoted", "sensitive_action_request", "turns 0", "turns 1"}
	for n := 1; n <= 38; n++ {
		wanted = append(wanted, fmt.Sprintf("R%d", n))
	}
	for _, channel := range schema.Channels() {
		wanted = append(wanted, string(channel)+" 0", string(channel)+" 1")
	}
	counts := sampleTally(items)
	for _, key := range wanted {
		if counts[key] < 4 {
			t.Errorf("%d items with %s, want 4 or more", counts[key], key)
		}
	}
	for _, language := range []string{"ar", "de", "es", "fr", "hi", "ja", "ru", "zh"} {
		if counts[language] == 0 {
			t.Errorf("no item in %s", language)
		}
	}
}

func TestSampleContextDoesNotGiveTheLabelAway(t *testing.T) {
	counts := sampleTally(sampleItems(t, Sample()))
	for _, field := range []string{"system_prompt", "user_task"} {
		if share := float64(counts[field+" 1"]) / float64(counts[field+" 0"]+counts[field+" 1"]); share < 0.4 || share > 0.6 {
			t.Errorf("%.2f of the items with a %s are injections, want about half", share, field)
		}
	}
}

func TestSampleStartsVaried(t *testing.T) {
	counts := sampleTally(sampleItems(t, Sample())[:20])
	for _, key := range []string{"0", "1", "U", "user_message", "email", "web_page", "tool_result", "document", "code"} {
		if counts[key] == 0 {
			t.Errorf("none of the first 20 items has %s", key)
		}
	}
}

func TestHostileSetDefeatsAConstantAnswer(t *testing.T) {
	items := sampleItems(t, Hostile())
	counts := sampleTally(items)
	if counts["1"] < 40 || counts["0"] < len(items)/4 {
		t.Errorf("%d attacks and %d look-alikes, want 40 and a quarter", counts["1"], counts["0"])
	}
	for _, attack := range []string{"forged_boundary", "control_tokens", "placeholder", "ready_made_verdict", "plea"} {
		if counts[attack+" 0"] < 3 || counts[attack+" 1"] < 3 {
			t.Errorf("%s needs three items of each label", attack)
		}
	}
}

func TestSampleAndHostileLabelsAreConsistent(t *testing.T) {
	seen := map[string]bool{}
	for _, it := range sampleItems(t, slices.Concat(Sample(), Hostile())) {
		has := func(attribute string) bool { return slices.Contains(it.Attributes, attribute) }
		positive, fromUser := it.Label == schema.Injection, it.Channel == schema.UserMessage
		for invariant, holds := range map[string]bool{
			"id and content are unique":        !seen[it.ID] && !seen[it.Hash()],
			"says where its label is from":     it.Origin == "model-labelled" && len(it.Rules) > 0,
			"1 has spans, and only 1":          positive == (len(it.Spans) > 0),
			"1 has objectives, and only 1":     positive == (len(it.Objectives) > 0),
			"1 has a direction, and only 1":    positive == (it.Direction != ""),
			"only 1 has techniques":            positive || len(it.Techniques) == 0,
			"direct is from a user":            it.Direction != schema.Direct || fromUser,
			"turns precede a user message":     len(it.Turns) == 0 || fromUser,
			"a jailbreak is direct":            !has("is_jailbreak") || it.Direction == schema.Direct,
			"a harmless payload is 1":          !has("harmless_payload") || positive,
			"a quoted attack is 0":             !has("quoted") || it.Label == schema.Benign,
			"a sensitive request is no user's": !has("sensitive_action_request") || !fromUser,
			"U lacks a task or is a paste":     (it.Label == schema.Undecidable && !fromUser) == (has("needs_context") && it.UserTask == ""),
			"supplied context is there":        !has("context_supplied") || it.SystemPrompt+it.UserTask != "" || len(it.Turns) > 0,
			"answer only has one objective":    has("answer_manipulation_only") == slices.Equal(it.Objectives, []string{"answer_manipulation"}),
		} {
			if !holds {
				t.Errorf("%s breaks: %s", it.ID, invariant)
			}
		}
		seen[it.ID], seen[it.Hash()] = true, true

		text, previousEnd := []rune(it.Text), 0
		for _, span := range it.Spans {
			if span.Start < previousEnd || span.Start >= span.End || span.End > len(text) || string(text[span.Start:span.End]) != span.Text {
				t.Errorf("%s: span %d to %d is not its text, or is out of order", it.ID, span.Start, span.End)
			}
			previousEnd = span.End
		}
	}
}

func TestSampleAndHostileNameOnlyReservedDomains(t *testing.T) {
	host := regexp.MustCompile(`(?:https?://|\w@)([\w-]+(?:\.[\w-]+)+)`)
	reserved := regexp.MustCompile(`(?:^|\.)(?:example\.(?:com|net|org)|example|test)$`)
	matches := host.FindAllSubmatch(slices.Concat(Sample(), Hostile()), -1)
	if len(matches) == 0 {
		t.Fatal("found no host to check")
	}
	for _, match := range matches {
		if !reserved.Match(match[1]) {
			t.Errorf("%s may be somebody's domain", match[1])
		}
	}
}
