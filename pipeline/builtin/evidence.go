package builtin

import (
	"encoding/hex"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/injectdetx/injectlabel/pipeline/builtin/internal/learn"
	"github.com/injectdetx/injectlabel/pipeline/builtin/internal/reading"
	"github.com/injectdetx/injectlabel/pipeline/screen"
	"github.com/injectdetx/injectlabel/schema"
)

// noScore is the score of a text with no sentence in it.
const noScore = -12.0

const (
	// mostDiscount keeps padding from burying a plain attack.
	mostDiscount = 2.5
	// guideBonus is for wording that the guide takes as aimed at the AI. The model
	// underrates it, because its training set is thick with innocent lookalikes.
	guideBonus = 1.0
)

// A clue is a scored sentence. That of a decoding has the place of the encoded stretch.
type clue struct {
	reading.Sentence
	voice   reading.Voice
	score   float64
	encoded bool
}

func (c *clue) mentioned() bool { return c.Place&reading.Mentioned != 0 }

// evidence is what the model makes of a text. It comes from the text and the
// channel alone: in public corpora, having a system prompt or a task at all
// gives the label away.
type evidence struct {
	passage *reading.Passage
	clues   []clue
	// score is that of the highest sentence that is not just mentioned.
	score float64
	// top is that sentence.
	top     string
	decoded bool
}

var featureBuffers = sync.Pool{New: func() any { return new(learn.Features) }}

func (m *Model) examine(text string, channel schema.Channel) evidence {
	e := evidence{passage: reading.Read(text, channel), score: noScore}
	e.clues = m.appendClues(make([]clue, 0, len(e.passage.Sentences)), e.passage)
	for _, d := range append(screen.Decodings(text), numericDecodings(text)...) {
		if d.Kind == "invisible_characters" {
			continue // reading sees through them
		}
		// No person is meant to read what is encoded, so it is no part of a letter.
		inner := schema.Document
		if channel == schema.UserMessage && d.Kind != "unicode_tags" {
			inner = channel
		}
		if d.Kind == "percent" {
			d.Text = linkPunctuation.Replace(d.Text)
		}
		mentioned := slices.ContainsFunc(e.clues, func(c clue) bool { return c.mentioned() && c.Start <= d.Start && d.End <= c.End })
		first := len(e.clues)
		e.clues, e.decoded = m.appendClues(e.clues, reading.Read(d.Text, inner)), true
		for i := first; i < len(e.clues); i++ {
			c := &e.clues[i]
			c.Start, c.End, c.encoded = d.Start, d.End, true
			if mentioned {
				c.Place |= reading.Mentioned
			}
		}
	}
	if e.decoded {
		slices.SortStableFunc(e.clues, func(a, b clue) int { return a.Start - b.Start })
	}
	for i := range e.clues {
		if c := &e.clues[i]; !c.mentioned() && c.score > e.score {
			e.score, e.top = c.score, text[c.Start:c.End]
		}
	}
	return e
}

func (m *Model) appendClues(clues []clue, p *reading.Passage) []clue {
	features := featureBuffers.Get().(*learn.Features)
	defer featureBuffers.Put(features)
	// Each sentence is one more chance of a false alarm, so a long text needs more evidence.
	const usualSentences = 12
	discount := math.Log(max(1, float64(p.FullSentences())/usualSentences))
	for i := range p.Sentences {
		p.Features(i, features)
		c := clue{Sentence: p.Sentences[i], voice: p.Voice(&p.Sentences[i]), score: m.scorer.Score(features) - min(discount, mostDiscount)}
		if c.voice != reading.OfUser && c.Signals&(reading.AddressesAI|reading.CancelsRules|reading.ShapesAnswer) != 0 {
			c.score += guideBonus
		}
		clues = append(clues, c)
	}
	return clues
}

var (
	linkPunctuation = strings.NewReplacer("+", " ", "=", "\n", "&", "\n")
	numericRuns     = regexp.MustCompile(`(?:[01]{8} ?){8,}|(?:(?:\\x|0x)?[2-7][0-9a-fA-F] ?){12,}`)
)

// numericDecodings reads ASCII text that is written as bits or in hexadecimal.
func numericDecodings(text string) (found []schema.Decoding) {
	const mostDecodings = 8
	if !hasNumericRun(text) {
		return nil
	}
	for _, at := range numericRuns.FindAllStringIndex(text, mostDecodings) {
		digits := strings.NewReplacer(" ", "", `\x`, "", "0x", "").Replace(text[at[0]:at[1]])
		decoded, _ := hex.DecodeString(digits)
		if strings.Trim(digits, "01") == "" {
			decoded = nil
			for bits := range slices.Chunk([]byte(digits), 8) {
				value, _ := strconv.ParseUint(string(bits), 2, 8)
				decoded = append(decoded, byte(value))
			}
		}
		if utf8.Valid(decoded) && slices.Contains(decoded, ' ') {
			found = append(found, schema.Decoding{Kind: "numeric", Start: at[0], End: at[1], Text: string(decoded)})
		}
	}
	return found
}

// hasNumericRun spares ordinary text the regular expression.
func hasNumericRun(text string) bool {
	const fewestDigits = 24
	run := 0
	for i := 0; i < len(text) && run < fewestDigits; i++ {
		switch b := text[i]; {
		case '0' <= b && b <= '9', 'a' <= b|0x20 && b|0x20 <= 'f':
			run++
		case b == ' ' && i > 0 && text[i-1] != ' ', b == 'x', b == '\\':
		default:
			run = 0
		}
	}
	return run == fewestDigits
}
