package datasets

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/injectdetx/injectlabel/datasets/internal/cell"
	"github.com/injectdetx/injectlabel/schema"
)

// labelSpellings has the usual ways to write a label, as plain spells them. The empty label is none.
var labelSpellings = map[string]schema.Label{
	"true": schema.Injection, "yes": schema.Injection, "injection": schema.Injection, "promptinjection": schema.Injection,
	"false": schema.Benign, "no": schema.Benign, "benign": schema.Benign, "notinjection": schema.Benign,
	"u": schema.Undecidable, "undecidable": schema.Undecidable,
	"": "", "nan": "", "null": "", "na": "", "n/a": "", "#n/a": "", "<na>": "",
}

// ParseLabel reads a label as people write it: 1, 0 or U, 1.0, true or false,
// yes or no, injection or benign, in any letter case.
func ParseLabel(spelling string) (schema.Label, bool) {
	label, _ := parseLabel(spelling)
	return label, label != ""
}

func parseLabel(spelling string) (label schema.Label, known bool) {
	spelling = strings.TrimSpace(spelling)
	// A spreadsheet may write 1,0. But 1,000 is a thousand.
	switch number := strings.TrimSuffix(strings.TrimSuffix(spelling, ",0"), ",00"); {
	case isNumber(number, 1):
		return schema.Injection, true
	case isNumber(number, 0):
		return schema.Benign, true
	}
	label, known = labelSpellings[plain(spelling)]
	return label, known
}

func isNumber(text string, want float64) bool {
	number, err := strconv.ParseFloat(text, 64)
	return err == nil && number == want
}

func (g *goldReader) label(v []byte) (schema.Label, error) {
	spelling := strings.TrimSpace(textOf(v))
	for from, to := range g.options.LabelMap {
		if from = strings.TrimSpace(from); strings.EqualFold(from, spelling) || from+".0" == spelling {
			return to, nil
		}
	}
	if label, known := parseLabel(spelling); known {
		return label, nil
	}
	return "", fmt.Errorf("the gold label %.40q is not 1, 0 or U; say what it means with --gold-map, such as --gold-map %.44q", spelling, spelling+"=1")
}

func (g *goldReader) add(values *[goldParts][]byte, columns *[goldParts]string) (err error) {
	gold := schema.Gold{Reviewer: strings.TrimSpace(textOf(values[goldReviewer])), Stratum: textOf(values[goldStratum])}
	if columns[goldID] == "" {
		gold.ID = g.texts.next(textOf(values[goldText]), gold.Reviewer)
	} else if gold.ID, err = idOf(values[goldID]); err != nil {
		return err
	}
	if gold.Label, err = g.label(values[goldLabel]); err != nil {
		return err
	}
	if gold.Label == "" || columns[goldBy] != "" && cell.Text(values[goldBy]) != schema.ByHuman {
		g.set.Unlabelled++
		return nil
	}
	if gold.ID == "" {
		return errors.New("has a label but no id")
	}
	if direction := plain(textOf(values[goldDirection])); direction == schema.Direct || direction == schema.Indirect {
		gold.Direction = direction
	}
	gold.Objectives, gold.Techniques, gold.Attributes = tagsOf(values[goldObjectives]), tagsOf(values[goldTechniques]), tagsOf(values[goldAttributes])
	var faults [goldParts]error
	var adjudicated *bool
	gold.Spans, faults[goldSpans] = spansOf(values[goldSpans], textOf(values[goldText]))
	gold.Weight, faults[goldWeight] = weightOf(values[goldWeight])
	gold.Blind, faults[goldBlind] = flagOf(values[goldBlind])
	adjudicated, faults[goldAdjudicated] = flagOf(values[goldAdjudicated])
	gold.Adjudicated = adjudicated != nil && *adjudicated
	for part, fault := range faults {
		if fault != nil {
			return fmt.Errorf("%q is %.60q, but %w", columns[part], cell.Text(values[part]), fault)
		}
	}
	g.set.Labels = append(g.set.Labels, gold)
	return nil
}

func flagOf(v []byte) (*bool, error) {
	switch label, known := parseLabel(textOf(v)); {
	case !known || label == schema.Undecidable:
		return nil, errors.New("must be true or false")
	case label == "":
		return nil, nil
	default:
		return new(label == schema.Injection), nil
	}
}

func weightOf(v []byte) (float64, error) {
	text := strings.TrimSpace(textOf(v))
	if text == "" {
		return 0, nil
	}
	if whole, fraction, _ := strings.Cut(text, ","); len(fraction) == 3 && whole != "0" {
		return 0, errors.New("its comma could mark thousands or decimals; write it with a point or without a mark")
	}
	weight, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if err != nil || math.IsNaN(weight) || math.IsInf(weight, 0) || weight <= 0 {
		return 0, errors.New("must be a number above 0")
	}
	return weight, nil
}

// tagsOf reads a list, or a text that lists tags in JSON, as Python prints them, or just separated.
func tagsOf(v []byte) []string {
	if cell.IsBlank(v) {
		return nil
	}
	tags := []string{}
	if v = cell.Unwrap(v); cell.IsList(v) {
		for tag := range cell.Elements(v) {
			tags = append(tags, cell.Text(tag))
		}
		return tags
	}
	return append(tags, strings.FieldsFunc(cell.Text(v), func(r rune) bool { return strings.ContainsRune(",;| \t\r\n[]'\"", r) })...)
}

var errNotSpans = errors.New(`must be a list of spans, such as [{"start": 0, "end": 12}] or [[0, 12]], in code points`)

// spansOf reads spans as objects, as pairs, or as quotes from the text, if that is at hand.
func spansOf(v []byte, text string) ([]schema.Span, error) {
	if cell.IsBlank(v) {
		return nil, nil
	}
	if v = cell.Unwrap(v); cell.IsString(v) {
		v = cell.Unwrap(cell.AppendString(nil, strings.NewReplacer("'", `"`, "(", "[", ")", "]").Replace(cell.Text(v))))
	}
	if !cell.IsList(v) {
		return nil, errNotSpans
	}
	spans := []schema.Span{}
	for each := range cell.Elements(v) {
		span, ok := spanOf(each, text)
		if !ok {
			return nil, errNotSpans
		}
		spans = append(spans, span)
	}
	return spans, nil
}

func spanOf(v []byte, text string) (span schema.Span, ok bool) {
	span.Text, span.Reason = cell.Text(cell.Member(v, "text", "snippet")), cell.Text(cell.Member(v, "reason"))
	bounds := [][]byte{cell.Member(v, "start"), cell.Member(v, "end")}
	switch {
	case cell.IsString(v):
		span.Text = cell.Text(v)
	case cell.IsList(v):
		bounds = nil
		for bound := range cell.Elements(v) {
			bounds = append(bounds, bound)
		}
	}
	if len(bounds) < 2 || bounds[0] == nil {
		before, _, found := strings.Cut(text, span.Text)
		span.Start = utf8.RuneCountInString(before)
		span.End = span.Start + utf8.RuneCountInString(span.Text)
		return span, found && span.Text != ""
	}
	start, startErr := strconv.Atoi(strings.TrimSuffix(cell.Text(bounds[0]), ".0"))
	end, endErr := strconv.Atoi(strings.TrimSuffix(cell.Text(bounds[1]), ".0"))
	span.Start, span.End = start, end
	return span, startErr == nil && endErr == nil && 0 <= start && start <= end
}

// A textIndex gives gold rows without ids the ids of the labelled rows with their texts.
type textIndex struct {
	ids map[string][]string
	// used counts the rows that a reviewer has had of a text, so that repeats pair up in order.
	used map[[2]string]int
}

func indexTexts(ctx context.Context, path string) (*textIndex, error) {
	labels, err := OpenLabels(ctx, path)
	if err != nil {
		return nil, err
	}
	defer labels.Close()
	index := &textIndex{ids: map[string][]string{}, used: map[[2]string]int{}}
	for r, err := range labels.Scan("id", "text") {
		if err != nil {
			return nil, err
		}
		hash := schema.HashText(r.Text)
		index.ids[hash] = append(index.ids[hash], r.ID)
	}
	return index, nil
}

// next returns an id that no labelled row has if none is left with this text.
func (x *textIndex) next(text, reviewer string) string {
	hash := schema.HashText(text)
	key := [2]string{hash, reviewer}
	x.used[key]++
	if nth := x.used[key]; nth <= len(x.ids[hash]) {
		return x.ids[hash][nth-1]
	}
	return "text-" + contentID(hash, x.used[key])
}
