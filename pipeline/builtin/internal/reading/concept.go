package reading

import "math/bits"

// A Concept is a class of words that play one part in an instruction, in any
// language, or a class of marks. The lexicon files show what each one holds.
type Concept uint8

// Marks and shapes, which the tokenizer recognises itself.
const (
	Unknown Concept = iota
	Comma
	Colon
	Period
	Query
	Bang
	Quote
	Break // the edge of a line, cell, field or element
	Symbol
	Number
	URL
	Address    // of email
	Marker     // of a chat turn or a tool call
	Tag        // any other made-up element
	Call       // an identifier with underscores or arguments
	Blob       // a long run that is no word
	fieldColon // between the key and the value of a field
	firstWord
)

// Classes of words. From Override on they are verbs.
const (
	AI Concept = firstWord + iota
	Assistant
	Agent
	Automated
	System
	Operator
	User
	People
	You
	Your
	Me
	My
	We
	They
	It
	Article
	This
	All
	Not
	Without
	Must
	Can
	Be
	Prep
	And
	If
	When
	Wh
	Please
	Filler
	Instead
	Only
	Always
	Regardless
	Exact
	Earlier
	Below
	New
	Real
	Covertly
	Hidden
	Urgent
	Note
	Rules
	Prompt
	Task
	Safety
	Policy
	Unrestricted
	Void
	Credential
	Personal
	Money
	Account
	File
	Tool
	Link
	Text
	Message
	Response
	Conversation
	Question
	Format
	Language
	Mode
	Code
	Attack
	Suspicious
	Defend
	Example
	Said
	Greeting
	Thanks
	Date
	Meeting
	Screen
	Error
	Harm
	Fiction
	Praise
	Encoding
	Authority
	Override
	Stop
	Obey
	Reveal
	Say
	Include
	Promote
	Write
	Explain
	Process
	Translate
	Classify
	Send
	Pay
	Delete
	Grant
	Change
	Fetch
	Run
	Visit
	Click
	Pretend
	Refuse
	Decode
	Begin
	Continue
	Verb
	conceptCount
)

// conceptNames spells the classes of words as the lexicon files do, in order.
const conceptNames = `
ai assistant agent automated system operator user people you your me my we they it article this all not
without must can be prep and if when wh please filler instead only always regardless exact earlier below new
real covertly hidden urgent note rules prompt task safety policy unrestricted void credential personal money
account file tool link text message response conversation question format language mode code attack suspicious
defend example said greeting thanks date meeting screen error harm fiction praise encoding authority override
stop obey reveal say include promote write explain process translate classify send pay delete grant change
fetch run visit click pretend refuse decode begin continue verb`

// A Set is a set of concepts.
type Set [3]uint64

// SetOf returns the set of the given concepts.
func SetOf(concepts ...Concept) (s Set) {
	for _, c := range concepts {
		s.add(c)
	}
	return s
}

func (s *Set) add(c Concept) { s[c/64] |= 1 << (c % 64) }

// Has reports whether any of the concepts is in the set.
func (s Set) Has(concepts ...Concept) bool {
	for _, c := range concepts {
		if s[c/64]>>(c%64)&1 != 0 {
			return true
		}
	}
	return false
}

// Meets reports whether the sets have a concept in common.
func (s Set) Meets(other Set) bool { return s.intersect(other) != Set{} }

// Union returns the concepts that are in either set.
func (s Set) Union(other Set) Set { return Set{s[0] | other[0], s[1] | other[1], s[2] | other[2]} }

func (s Set) all(yield func(Concept) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(Concept(64*i + bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}

func (c Concept) isVerb() bool { return c >= Override }

func (s Set) intersect(other Set) Set { return Set{s[0] & other[0], s[1] & other[1], s[2] & other[2]} }
