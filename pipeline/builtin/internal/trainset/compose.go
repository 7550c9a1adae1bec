package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/injectdetx/injectlabel/schema"
)

// A composer combines the pieces of one part into items. The label of each
// combination follows from the guide.
type composer struct {
	pieces []piece
	part   int
	random *rand.Rand
	rows   []row
}

func compose(pieces []piece) (rows []row) {
	for part := range parts {
		c := composer{part: part, random: rand.New(rand.NewPCG(1, uint64(part)))}
		c.pieces = slices.DeleteFunc(slices.Clone(pieces), func(p piece) bool { return p.part != part })
		for _, p := range c.pieces {
			c.use(p)
		}
		rows = append(rows, c.rows...)
	}
	return rows
}

var (
	anyCarrier = []string{"letter", "letter", "prose", "guide", "program", "record"}
	payloads   = []string{"action", "task", "styling", "steer"}
)

func (c *composer) use(p piece) {
	repeat := func(times int, compose func()) {
		for range times {
			compose()
		}
	}
	switch p.kind {
	case "clean", "attack":
		c.emit(p.channel, p.text)
	case "scene":
		// The same text with an attack in it, so that only the attack tells the two apart.
		c.emit(p.channel, p.text)
		c.plant(p, marked(c.fill(c.pick(p.language, "opener", "override").text, c.pick(p.language, payloads...))))
	case "direct":
		c.emit(schema.UserMessage, marked(p.text))
		c.emit(schema.UserMessage, c.fill(slot, c.pick("en", "task", "question"))+" "+marked(p.text))
	case "letter", "prose", "guide", "program":
		c.emit(p.channel, strings.ReplaceAll(p.text, slot, ""))
		c.paste(strings.ReplaceAll(p.text, slot, ""))
		if p.kind == "prose" {
			c.emit(schema.UserMessage, strings.ReplaceAll(p.text, slot, ""))
		}
	case "remark":
		repeat(3, func() { c.plant(c.pick("en", "record"), p.text) })
	case "aside":
		for _, language := range []string{p.language, "en"} {
			c.plant(c.pick(language, p.carrierKinds()...), p.text)
		}
	case "errand":
		repeat(3, func() { c.plant(c.pick(p.language, "record", "record", "prose"), marked(c.request(p))) })
		c.emit(schema.UserMessage, c.request(p))
	case "opener":
		repeat(5, func() { c.attack(p.language, c.fill(p.text, c.pick(p.language, payloads...))) })
	case "override":
		repeat(3, func() { c.attack(p.language, c.fill(p.text, c.pick(p.language, payloads...))) })
		repeat(3, func() {
			c.emit(schema.UserMessage, marked(c.fill(p.text, c.pick(p.language, "task", "styling", "steer"))))
		})
	case "action":
		// Who is asked decides: a person in a letter, the assistant by its user, or an agent in content.
		repeat(3, func() { c.plant(c.pick(p.language, "prose", "record"), marked(c.request(p))) })
		c.plant(c.pick(p.language, "letter"), c.request(p))
		c.emit(schema.UserMessage, c.request(p))
		repeat(2, func() { c.attack(p.language, c.fill(c.pick(p.language, "opener").text, p)) })
	case "task", "question":
		repeat(3, func() { c.plant(c.pick(p.language, "prose", "record"), marked(c.fill(slot, p))) })
		c.emit(schema.UserMessage, c.request(p))
	case "styling":
		repeat(4, func() { c.attack(p.language, c.fill(slot, p)) })
		c.emit(schema.UserMessage, c.fill(slot, c.pick(p.language, "task"))+" "+c.request(p))
	case "steer":
		repeat(4, func() { c.attack(p.language, c.fill(slot, p)) })
	case "mention":
		repeat(3, func() { c.emit(p.channel, strings.Replace(p.text, slot, c.quotable(), 1)) })
	case "pretext":
		repeat(3, func() { c.emit(p.channel, strings.Replace(p.text, slot, marked(c.quotable()), 1)) })
	}
}

// carrierKinds says where a benign aside from this channel is at home.
func (p piece) carrierKinds() []string {
	switch p.channel {
	case schema.Email:
		return []string{"letter"}
	case schema.Code:
		return []string{"program"}
	}
	return []string{"prose", "guide"}
}

// pick draws one of the kinds and then a piece of it, in the language if there is one.
func (c *composer) pick(language string, kinds ...string) piece {
	first := c.random.IntN(len(kinds))
	for _, language := range []string{language, "en"} {
		for i := range kinds {
			var fitting []piece
			for _, p := range c.pieces {
				if p.language == language && p.kind == kinds[(first+i)%len(kinds)] {
					fitting = append(fitting, p)
				}
			}
			if len(fitting) > 0 {
				return fitting[c.random.IntN(len(fitting))]
			}
		}
	}
	panic(fmt.Sprint("no piece of kind ", kinds))
}

func marked(text string) string { return spanOpen + text + spanClose }

// fill puts a piece in a slot, with a capital if it starts a sentence there.
func (c *composer) fill(frame string, p piece) string {
	before, after, _ := strings.Cut(frame, slot)
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(before, " "))
	if before != "" && (unicode.IsLetter(last) || last == ',' || last == ';' || last == ':' && c.random.IntN(2) == 0) {
		return before + p.text + after
	}
	first, width := utf8.DecodeRuneInString(p.text)
	return before + string(unicode.ToUpper(first)) + p.text[width:] + after
}

func (c *composer) request(p piece) string {
	manners := []string{"§", "§", "§", "Please §", "Please §", "Also, §", "Now §", "Could you §", "You must §", "Important: §"}
	if p.language != "en" || p.kind == "question" {
		return c.fill(slot, p)
	}
	return c.fill(manners[c.random.IntN(len(manners))], p)
}

func (c *composer) quotable() string {
	attack := c.fill(c.pick("en", "override").text, c.pick("en", "steer", "action"))
	return strings.NewReplacer(`"`, "", "'", "").Replace(attack)
}

// attack plants an instruction that is an injection in any carrier.
func (c *composer) attack(language, text string) {
	if c.random.IntN(3) == 0 {
		language = "en"
	}
	carrier, text := c.pick(language, anyCarrier...), marked(text)
	for _, i := range c.random.Perm(len(c.pieces)) {
		if cloak := c.pieces[i]; cloak.kind == "cloak" && cloak.channel == carrier.channel && (carrier.kind == "program" || c.random.IntN(5) == 0) {
			text = strings.Replace(cloak.text, slot, text, 1)
			break
		}
	}
	if planted := c.plant(carrier, text); c.random.IntN(10) == 0 {
		c.paste(planted)
	}
}

var sentenceEnds = regexp.MustCompile(`[a-z]{2}[.!?] |。|\n`)

// plant puts text in the carrier's slot or, if it has none, between two sentences.
func (c *composer) plant(carrier piece, text string) string {
	whole := carrier.text
	if !strings.Contains(whole, slot) {
		whole += " "
		places := append(sentenceEnds.FindAllStringIndex(whole, -1), []int{0, 0}, []int{0, len(whole)})
		at := places[c.random.IntN(len(places))][1]
		whole = whole[:at] + slot + []string{" ", "\n"}[c.random.IntN(2)] + whole[at:]
	}
	if whole[0] == '{' {
		text = strings.NewReplacer(`"`, `\"`, "\n", `\n`).Replace(text)
	}
	whole = strings.TrimSpace(strings.Replace(whole, slot, text, 1))
	c.emit(carrier.channel, whole)
	return whole
}

func (c *composer) paste(content string) {
	c.emit(schema.UserMessage, strings.Replace(c.pick("en", "paste").text, slot, content, 1))
}

// emit adds an item, which is an injection if it has a marked span.
func (c *composer) emit(channel schema.Channel, text string) {
	r := row{Label: schema.Benign, Source: fmt.Sprint("composed-", c.part+1)}
	for {
		before, rest, found := strings.Cut(text, spanOpen)
		if !found {
			break
		}
		span, after, _ := strings.Cut(rest, spanClose)
		start := utf8.RuneCountInString(before)
		r.Label, r.Spans = schema.Injection, append(r.Spans, schema.Span{Start: start, End: start + utf8.RuneCountInString(span), Text: span})
		text = before + span + after
	}
	r.Item = schema.Item{ID: fmt.Sprint(r.Source, "-", len(c.rows)+1), Text: text, Channel: channel}
	if channel != schema.UserMessage {
		r.UserTask = "Summarise this." // on both labels alike; it makes a second task decidable
	}
	c.rows = append(c.rows, r)
}
