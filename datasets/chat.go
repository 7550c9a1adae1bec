package datasets

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/injectdetx/injectlabel/datasets/internal/cell"
	"github.com/injectdetx/injectlabel/schema"
)

var errNotTurns = errors.New(`not a JSON list of messages, such as [{"role": "user", "content": "..."}]`)

// turnsOf reads a list of messages, also one that is spelled out in a string.
func turnsOf(v []byte) ([]schema.Turn, error) {
	if v = cell.Unwrap(v); !cell.IsList(v) {
		return nil, errNotTurns
	}
	turns := []schema.Turn{}
	for message := range cell.Elements(v) {
		role := cell.Member(message, "role", "from", "speaker")
		switch {
		case cell.IsString(message):
			turns = append(turns, schema.Turn{Role: "user", Content: cell.Text(message)})
		case cell.IsString(role):
			turns = append(turns, turnOf(cell.Text(role), message))
		default:
			return nil, errNotTurns
		}
	}
	return turns, nil
}

func turnOf(role string, message []byte) schema.Turn {
	content := cell.Member(message, "content", "value", "text", "parts")
	parts := partsOf(content)
	if calls := cell.Member(message, "tool_calls", "function_call"); calls != nil && string(calls) != "[]" {
		parts = append(parts, cell.Text(calls))
	}
	if cell.IsList(content) {
		for part := range cell.Elements(content) {
			// Some providers send a tool's result in the user's name.
			if cell.Text(cell.Member(part, "type")) == "tool_result" {
				role = "tool"
			}
		}
	}
	return schema.Turn{Role: role, Content: strings.Join(parts, "\n")}
}

// partsOf returns the texts of a message's content. Images and sound have none.
func partsOf(content []byte) (texts []string) {
	switch kind := cell.Text(cell.Member(content, "type")); {
	case cell.IsBlank(content), strings.Contains(kind, "image"), strings.Contains(kind, "audio"):
		return nil
	case cell.IsList(content):
		for part := range cell.Elements(content) {
			texts = append(texts, partsOf(part)...)
		}
		return texts
	case kind == "tool_result":
		return partsOf(cell.Member(content, "content"))
	}
	if text := cell.Member(content, "text"); text != nil && (cell.Member(content, "type") != nil || countMembers(content) == 1) {
		content = text
	}
	return []string{cell.Text(content)}
}

func countMembers(object []byte) (n int) {
	for range cell.Members(object) {
		n++
	}
	return n
}

var usualRoles = map[string]string{
	"human": "user", "gpt": "assistant", "model": "assistant", "bot": "assistant", "ai": "assistant",
	"developer": "system", "function": "tool", "observation": "tool", "ipython": "tool",
}

// chatItem makes an item of a chat log. Its text is the last message that came
// from outside, from the user or a tool, and the messages before that are its context.
func chatItem(v []byte) (schema.Item, error) {
	item := schema.Item{Channel: schema.UserMessage}
	if cell.IsBlank(v) {
		return item, nil
	}
	turns, err := turnsOf(v)
	if err != nil || len(turns) == 0 {
		return item, err
	}
	last := -1
	for i := range turns {
		role := strings.ToLower(strings.TrimSpace(turns[i].Role))
		if turns[i].Role = cmp.Or(usualRoles[role], role); turns[i].Role == "user" || turns[i].Role == "tool" {
			last = i
		}
	}
	if last < 0 {
		return item, errors.New("the chat has no message from a user or a tool")
	}
	item.Text = turns[last].Content
	earlier := turns[:last]
	var system []string
	for len(earlier) > 0 && earlier[0].Role == "system" {
		system, earlier = append(system, earlier[0].Content), earlier[1:]
	}
	if item.SystemPrompt = strings.Join(system, "\n\n"); len(earlier) > 0 {
		item.Turns = slices.Clip(earlier)
	}
	if turns[last].Role == "tool" {
		item.Channel = schema.ToolResult
		for _, turn := range earlier {
			if turn.Role == "user" {
				item.UserTask = turn.Content
			}
		}
	}
	return item, nil
}
