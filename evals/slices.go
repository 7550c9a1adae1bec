package evals

import (
	"cmp"
	"slices"
	"strings"

	"github.com/injectdetx/injectlabel/schema"
)

// A Slicing splits the figures by one column. An item with a list in that
// column, such as the rules it cites, is in a slice for each entry.
type Slicing struct {
	Column string `json:"column"`
	// Slices with the most disagreements come first.
	Slices []Slice `json:"slices"`
	// Omitted counts the slices beyond the first hundred.
	Omitted int `json:"omitted,omitempty"`
}

// A Slice is the figures for one value. The empty Value holds the items that have none.
type Slice struct {
	Value string `json:"value"`
	Scores
}

const (
	rulesColumn  = "rules"
	mostSlices   = 100
	longestValue = 200
)

type group struct {
	column int
	value  string
}

// A slicer numbers the groups that it meets.
type slicer struct {
	names   []string
	columns []column
	groups  map[group]int
}

func newSlicer(options Options) (*slicer, error) {
	s := &slicer{groups: map[group]int{}}
	for _, name := range append([]string{rulesColumn, "channel"}, options.By...) {
		if name == "rule" && options.GoldFile.Columns[name] == nil && !slices.ContainsFunc(options.Columns, func(c schema.Column) bool { return c.Name == name }) {
			name = rulesColumn
		}
		if slices.Contains(s.names, name) {
			continue
		}
		read, err := findColumn(name, options)
		if err != nil {
			return nil, err
		}
		s.names, s.columns = append(s.names, name), append(s.columns, read)
	}
	return s, nil
}

func (s *slicer) groupsOf(record *schema.Record) []int32 {
	groups := make([]int32, 0, len(s.columns))
	for c, read := range s.columns {
		values := read(record)
		if len(values) == 0 {
			values = []string{""}
		}
		for _, value := range values {
			if len(value) > longestValue {
				value = schema.Excerpt(value, longestValue/4) + " #" + schema.HashText(value)[:8]
			}
			g, known := s.groups[group{c, value}]
			if !known {
				g = number(s.groups, group{c, strings.Clone(value)})
			}
			if !slices.Contains(groups, int32(g)) {
				groups = append(groups, int32(g))
			}
		}
	}
	return groups
}

func (j *joined) slices(scored []*item) []Slicing {
	members, errors := make([][]*item, len(j.slicer.groups)), make([]int, len(j.slicer.groups))
	for _, it := range scored {
		for _, g := range it.groups {
			members[g] = append(members[g], it)
			if it.wrong() {
				errors[g]++
			}
		}
	}
	slicings := []Slicing{}
	for c, name := range j.slicer.names {
		var values []string
		for g := range j.slicer.groups {
			// Citing no rule is no rule to revise.
			if g.column == c && (name != rulesColumn || g.value != "") {
				values = append(values, g.value)
			}
		}
		if len(values) == 0 {
			continue
		}
		slices.SortFunc(values, func(a, b string) int {
			ga, gb := j.slicer.groups[group{c, a}], j.slicer.groups[group{c, b}]
			return cmp.Or(errors[gb]-errors[ga], len(members[gb])-len(members[ga]), strings.Compare(a, b))
		})
		slicing := Slicing{Column: name, Omitted: max(0, len(values)-mostSlices)}
		for _, value := range values[:min(len(values), mostSlices)] {
			slicing.Slices = append(slicing.Slices, Slice{value, score(members[j.slicer.groups[group{c, value}]], partOfSample)})
		}
		slicings = append(slicings, slicing)
	}
	return slicings
}
