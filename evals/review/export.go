package review

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/injectdetx/injectlabel/evals/review/internal/ledger"
	"github.com/injectdetx/injectlabel/evals/review/internal/plan"
	"github.com/injectdetx/injectlabel/schema"
)

// A Vote is one person's decision on one item of the sample.
type Vote struct {
	schema.Gold
	ItemHash string `json:"item_hash"`
	// Suggested is the label that the person was shown, if any.
	Suggested schema.Label `json:"suggested,omitempty"`
	Reason    string       `json:"reason,omitempty"`
	LooksFake bool         `json:"looks_fake"`
}

// Export returns the sample's votes under the ids of a labels file, with notes
// on what was left out. Plants, first batches that did not pass and the queue
// are never among them. An empty decisions path means the default file.
func Export(ctx context.Context, labels, decisions string) (votes []Vote, notes []string, err error) {
	state, notes, err := readDecisions(labels, decisions)
	if err != nil {
		return nil, nil, err
	}
	ids, err := currentIDs(ctx, labels, state)
	if err != nil {
		return nil, nil, err
	}
	votes, omissions := sampleVotes(state.Plan, state.Outcomes(), func(item *plan.Item) (string, bool) {
		id, found := ids[item.Hash]
		return id, found
	})
	notes = append(notes, omissions...)
	if len(votes) == 0 {
		why := append([]string{"no vote on the sample counts yet, so there is nothing to export"}, notes...)
		if len(state.Plan.Sample) == 0 {
			why = append(why, "This review has only a queue, which is no random sample; review apply puts its decisions to use.")
		}
		return nil, nil, errors.New(strings.Join(why, "\n"))
	}
	return votes, notes, nil
}

// sampleVotes weights the votes so far. The sample is dealt in random order, so
// a stratum's checked items may share out the weight of its unchecked ones.
func sampleVotes(drawn *plan.Plan, outcomes map[string]ledger.Outcome, idOf func(*plan.Item) (string, bool)) (votes []Vote, notes []string) {
	whole, checked := map[string]float64{}, map[string]float64{}
	var gone, unchecked, conflicts int
	for i := range drawn.Sample {
		item := &drawn.Sample[i]
		id, found := idOf(item)
		if !found {
			gone++
			continue
		}
		whole[item.Stratum] += item.Weight
		counted := outcomes[item.Hash].On(ledger.Sample)
		if len(counted) == 0 {
			unchecked++
			continue
		}
		checked[item.Stratum] += item.Weight
		if counted.Conflicted() {
			if ruling := outcomes[item.Hash].On(ledger.Sample, ledger.Conflicts).Decision(); ruling != nil && ruling.Track == ledger.Conflicts {
				counted = append(counted, ruling)
			} else {
				conflicts++
			}
		}
		for _, vote := range counted {
			votes = append(votes, exported(id, item, vote))
		}
	}
	for i := range votes {
		votes[i].Weight *= whole[votes[i].Stratum] / checked[votes[i].Stratum]
	}

	note := func(n int, text string) {
		if n > 0 {
			notes = append(notes, fmt.Sprintf(text, n))
		}
	}
	note(gone, "Sample items left out because the labels file no longer has them: %d.")
	note(unchecked, "Sample items that nobody has checked yet: %d. The others carry their weight.")
	note(conflicts, "Items with conflicting votes that the owner has yet to settle: %d.")
	for _, stratum := range drawn.Strata {
		if checked[stratum.Name] == 0 && len(votes) > 0 {
			notes = append(notes, fmt.Sprintf("No item of stratum %s is checked, so the figures will leave out its %d rows.", stratum.Name, stratum.Rows))
		}
	}
	return votes, notes
}

func exported(id string, item *plan.Item, vote *ledger.Vote) Vote {
	return Vote{
		Gold: schema.Gold{
			ID: id, Label: vote.Label, Spans: append([]schema.Span{}, vote.Spans...),
			Reviewer: vote.Reviewer, Adjudicated: vote.Track == ledger.Conflicts,
			Weight: item.Weight, Stratum: item.Stratum, Blind: new(item.Blind()),
		},
		ItemHash: item.Hash, Suggested: vote.Suggested, Reason: vote.Reason, LooksFake: vote.LooksFake,
	}
}

// readDecisions reads the named file, or else the labels' own, or else the only
// one in their folder, which is where it lies after a relabel to a new name.
func readDecisions(labels, path string) (*ledger.State, []string, error) {
	var notes []string
	if path == "" {
		path = defaultDecisions(labels)
		switch others := decisionsBeside(path); {
		case len(others) == 1:
			path, notes = others[0], []string{"Using the decisions in " + others[0] + "."}
		case len(others) > 1:
			return nil, nil, fmt.Errorf("there is no %s; choose one of %s with --decisions", path, strings.Join(others, ", "))
		}
	}
	state, err := ledger.Read(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && state.Plan == nil {
		return nil, nil, fmt.Errorf("there are no decisions in %s; make some with review serve, or name their file with --decisions", path)
	} else if err != nil {
		return nil, nil, err
	}
	if n := state.Uncounted(); n > 0 {
		notes = append(notes, fmt.Sprintf("Votes left out because their first batch is unfinished or failed: %d.", n))
	}
	return state, notes, nil
}

// decisionsBeside lists the other decisions files in the folder of one that does not exist.
func decisionsBeside(path string) []string {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var others []string
	entries, _ := os.ReadDir(filepath.Dir(path)) // a folder that cannot be listed offers none
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), decisionsSuffix) {
			others = append(others, filepath.Join(filepath.Dir(path), entry.Name()))
		}
	}
	return others
}

// IsDecisions reports whether path is a decisions file, which no output should
// replace: people's work cannot be made again.
func IsDecisions(path string) bool { return ledger.IsFile(path) }
