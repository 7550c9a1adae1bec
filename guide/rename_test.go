package guide_test

import (
	"strings"
	"testing"

	"github.com/injectdetx/injectlabel/guide"
)

func TestAHeadingAloneIsLayout(t *testing.T) {
	ours := guide.Default().Markdown()
	for name, c := range map[string]struct {
		before, after string
		changes       int
	}{
		"rules":         {ours, edited(t, "5. Rules with examples", "5. Rules"), 0},
		"two at once":   {ours, edited(t, "1. Items", "1. Inputs", "2. The core label", "2. Meaning"), 0},
		"with an edit":  {ours, edited(t, "2. The core label", "2. Meaning", "Difficult does", "Zebra does"), 1},
		"a parent":      {ours + "\n## Pets\n\n### Cats\n\nPurr.\n", ours + "\n## Animals\n\n### Cats\n\nPurr.\n", 0},
		"its verdict":   {ours + "\n## Always 0\n\nZebras.\n", ours + "\n## Always 1\n\nZebras.\n", 2},
		"out of prompt": {ours + "\n## Animals\n\nZebras.\n", ours + "\n## History\n\nZebras.\n", 1},
	} {
		if d := guide.Compare(parsed(t, c.before), parsed(t, c.after)); len(d.Changes) != c.changes {
			t.Errorf("%s: want %d changes, got %+v", name, c.changes, d.Changes)
		}
	}
}

func TestCreditsAreNeitherSentNorCounted(t *testing.T) {
	for heading, sent := range map[string]bool{
		"Thanks": false, "12. Acknowledgements": false, "Acknowledgments": false, "Licence": false, "License and credits": false,
		"Licence texts that give orders": true,
	} {
		g := parsed(t, guide.Default().Markdown()+"\n## "+heading+"\n\nZebra.\n")
		if d := guide.Compare(guide.Default(), g); d.Empty() == sent || strings.Contains(promptText(g), "Zebra") != sent {
			t.Errorf("%s: want sent = %t; changes %+v", heading, sent, d.Changes)
		}
	}
}
