package evals

import (
	"fmt"
	"slices"
	"strings"

	"github.com/injectdetx/injectlabel/schema"
)

// The reasons for an exclusion that are not a row's status.
const (
	unmatchedID     = "unmatched_id"
	tiedVotes       = "tied_votes"
	goldUndecidable = "gold_undecidable"
	noModelLabel    = "no_model_label"
)

const (
	// leastCoverage is the share of gold items that must have a label for a gate to pass.
	leastCoverage = 0.95
	idsShown      = 5
	fewClusters   = 20
)

func (j *joined) exclude(reason, id string) {
	at := slices.IndexFunc(j.exclusions, func(e Exclusion) bool { return e.Reason == reason })
	if at < 0 {
		at, j.exclusions = len(j.exclusions), append(j.exclusions, Exclusion{Reason: reason})
	}
	exclusion := &j.exclusions[at]
	if exclusion.Count++; exclusion.Count <= idsShown {
		exclusion.IDs = append(exclusion.IDs, id)
	}
}

func (j *joined) accounts() Accounts {
	accounts := Accounts{
		GoldItems: len(j.references.items) - j.filteredGold, Exclusions: j.exclusions,
		RowsWithoutGold: j.withoutGold, Filtered: j.filtered, DifferentText: len(j.otherItemIDs),
	}
	for _, exclusion := range j.exclusions {
		accounts.Excluded += exclusion.Count
	}
	labelled := 0
	for i := range j.items {
		if j.items[i].model != noClass {
			labelled++
		}
	}
	accounts.Coverage = float64(labelled) / float64(accounts.GoldItems)
	return accounts
}

func (j *joined) design(scored []*item) Design {
	design := Design{Classes: 3, Weighted: weighted(scored)}
	if j.options.TwoClasses {
		design.Classes = 2
	}
	strata := map[int]int{}
	for _, it := range scored {
		number(strata, it.stratum)
	}
	design.Strata = len(strata)
	if j.clusterOf != nil {
		design.Clusters = len(groupByCluster(scored))
	}
	return design
}

func (j *joined) warnings(result *Result) []string {
	warnings := []string{}
	warn := func(holds bool, format string, args ...any) {
		if holds {
			warnings = append(warnings, fmt.Sprintf(format, args...))
		}
	}
	warn(result.DifferentText > 0,
		"%d of %d gold items have a different text or item_hash than the row with their id (%s); they are scored by id all the same, so the figures may be wrong: check that the gold was made for this input",
		result.DifferentText, result.GoldItems, someIDs(j.otherItemIDs))
	warn(result.Coverage < leastCoverage,
		"only %s of gold items have a label from the model; the figures leave out the rest, which may be the hard ones", shareBelow(result.Coverage))
	warn(len(j.exampleIDs) > 0 && !j.options.ExcludeExamples,
		"gold items that repeat an example in the prompt: %d (%s); they test the model's memory, so leave them out with --exclude-examples", len(j.exampleIDs), someIDs(j.exampleIDs))
	warn(result.Suggested != nil && result.Blind == nil,
		"no vote was blind: a shown label inflates agreement")
	warn(j.references.unweighted > 0 && j.references.unweighted < len(j.references.items),
		"gold items without a weight, where others have one: %d; each counts as 1", j.references.unweighted)
	warn(result.Design.Clusters > 0 && result.Design.Clusters < fewClusters,
		"the items form few clusters (%d), so the intervals are rough", result.Design.Clusters)
	warn(j.repeated > 0, "rows that repeat the id of an earlier row: %d; only the first was scored", j.repeated)
	warn(j.badSpans > 0, "gold spans that do not fit their text and were left out: %d; offsets are code points, end exclusive", j.badSpans)
	return warnings
}

// shareBelow rounds down, so that a share under a limit never prints as the limit.
func shareBelow(share float64) string {
	return fmt.Sprintf("%.1f%%", float64(int(1000*share+1e-9))/10)
}

func someIDs(ids []string) string {
	var shown []string
	for _, id := range ids[:min(len(ids), idsShown)] {
		shown = append(shown, schema.Excerpt(id, 40))
	}
	if len(ids) > idsShown {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}
