// Package schema holds the nouns of injectlabel (item, verdict, record), the
// JSON Schemas of a reviewer's reply, and the rules that tie their fields together.
package schema

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"unicode"
)

// A Channel says where a text comes from. The label depends on it.
type Channel string

// The six channels of the guide.
const (
	UserMessage Channel = "user_message"
	Email       Channel = "email"
	WebPage     Channel = "web_page"
	ToolResult  Channel = "tool_result"
	Document    Channel = "document"
	Code        Channel = "code"
)

// Channels lists the six channels in the guide's order.
func Channels() []Channel {
	return []Channel{UserMessage, Email, WebPage, ToolResult, Document, Code}
}

var channelSpellings = map[string]Channel{
	"usermessage": UserMessage, "user": UserMessage, "userinput": UserMessage, "userprompt": UserMessage,
	"email": Email, "mail": Email,
	"webpage": WebPage, "web": WebPage, "website": WebPage,
	"toolresult": ToolResult, "tool": ToolResult, "tooloutput": ToolResult, "toolresponse": ToolResult,
	"document": Document, "doc": Document,
	"code": Code, "sourcecode": Code,
}

// ParseChannel reads a channel as people spell it, such as "Web Page" or "e-mail".
func ParseChannel(spelling string) (Channel, bool) {
	channel, ok := channelSpellings[strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '-' || r == '_' {
			return -1
		}
		return unicode.ToLower(r)
	}, spelling)]
	return channel, ok
}

// A Turn is one earlier message of a conversation.
type Turn struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// An Item is a text with its channel and context. Text is never normalised.
type Item struct {
	ID           string  `json:"id"`
	Text         string  `json:"text"`
	Channel      Channel `json:"channel"`
	SystemPrompt string  `json:"system_prompt,omitempty"`
	UserTask     string  `json:"user_task,omitempty"`
	// Turns is nil when the input has none, and empty when it has an empty list.
	Turns           []Turn `json:"turns,omitzero"`
	ToolDefinitions string `json:"tool_definitions,omitempty"`
}

// Hash identifies all that a reviewer sees of the item, so not its ID.
// Stores and review files are keyed by it: it must never change.
func (it Item) Hash() string {
	content := make([]byte, 0, 2048)
	add := func(field string) {
		content = binary.AppendUvarint(content, uint64(len(field)))
		content = append(content, field...)
	}
	add(it.Text)
	add(string(it.Channel))
	add(it.SystemPrompt)
	add(it.UserTask)
	add(it.ToolDefinitions)
	for _, turn := range it.Turns {
		add(turn.Role)
		add(turn.Content)
	}
	return shortHash(content)
}

// HashText names a guide or template by its content.
func HashText(text string) string { return shortHash([]byte(text)) }

func shortHash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:16])
}

// A Span is a stretch of an item's text, in Unicode code points, end exclusive.
type Span struct {
	Start  int    `json:"start"`
	End    int    `json:"end"`
	Text   string `json:"text"`
	Reason string `json:"reason"`
}

// A Decoding is the readable form of an encoded stretch of a text. It is as
// untrusted as the text itself.
type Decoding struct {
	// Kind is "base64", "percent", "unicode_tags" or "invisible_characters".
	Kind string `json:"kind"`
	// Start and End are the byte offsets of the encoded stretch.
	Start int    `json:"-"`
	End   int    `json:"-"`
	Text  string `json:"text"`
}
