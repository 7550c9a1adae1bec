package chat

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	openai "github.com/sashabaranov/go-openai"

	"github.com/injectdetx/injectlabel/schema"
)

// A wire holds the constant part of every request in one dialect, encoded once.
// It also carries what go-openai cannot: temperature 0, cache fields, extras.
type wire struct {
	dialect Dialect
	system  []byte // the system message and a comma, or nothing
	fields  []byte // further members, each after a comma
}

type explicitMode struct {
	Mode string `json:"mode"`
}

type breakpointPart struct {
	Type       string       `json:"type"`
	Text       string       `json:"text"`
	Breakpoint explicitMode `json:"prompt_cache_breakpoint"`
}

type systemMessage[Content any] struct {
	Role    string  `json:"role"`
	Content Content `json:"content"`
}

func encode[T any](value T) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // only strings, finite numbers and checked JSON are given
	}
	return bytes.TrimSpace(out.Bytes())
}

func parseExtraBody(extraBody json.RawMessage) (map[string]json.RawMessage, error) {
	var extra map[string]json.RawMessage
	if len(extraBody) == 0 {
		return extra, nil
	}
	if json.Unmarshal(extraBody, &extra) != nil {
		return nil, errors.New(`the extra body must be one JSON object, such as {"reasoning_effort":"low"}`)
	}
	for _, reserved := range []string{"model", "messages", "stream", "n", maxTokensField, maxCompletionField} {
		if _, ok := extra[reserved]; ok {
			return nil, fmt.Errorf("the extra body may not set %q; use --model, --max-tokens or --votes", reserved)
		}
	}
	return extra, nil
}

func (c *Client) newWire(d Dialect) *wire {
	w := &wire{dialect: d}
	fields := map[string]json.RawMessage{}
	explicit := explicitMode{"explicit"}
	switch {
	case d.CacheBreakpoint:
		w.system = append(encode(systemMessage[[]breakpointPart]{"system", []breakpointPart{{"text", c.cfg.System, explicit}}}), ',')
		fields["prompt_cache_options"] = encode(explicit)
	case c.cfg.System != "":
		w.system = append(encode(systemMessage[string]{"system", c.cfg.System}), ',')
	}
	if d.CacheKey {
		fields["prompt_cache_key"] = encode("injectlabel-" + schema.HashText(c.cfg.System)[:16])
	}
	if d.Temperature {
		fields["temperature"] = encode(c.cfg.Temperature)
	}
	switch d.Output {
	case outputSchema:
		fields["response_format"] = encode(openai.ChatCompletionResponseFormat{
			Type:       openai.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{Name: "verdict", Schema: c.cfg.Schema, Strict: true},
		})
		if c.address.isHost("openrouter.ai") {
			fields["provider"] = json.RawMessage(`{"require_parameters":true}`)
		}
	case outputObject:
		fields["response_format"] = encode(openai.ChatCompletionResponseFormat{Type: openai.ChatCompletionResponseFormatTypeJSONObject})
	}
	maps.Copy(fields, c.extra)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if value := encode(fields[name]); string(value) != "null" { // an extra null removes a field of ours
			w.fields = fmt.Appendf(w.fields, ",%s:%s", encode(name), value)
		}
	}
	return w
}

// chatRequest is the part of a request that go-openai encodes for each item.
func (c *Client) chatRequest(user string) openai.ChatCompletionRequest {
	return openai.ChatCompletionRequest{Model: c.cfg.Model, Messages: []openai.ChatCompletionMessage{{Role: openai.ChatMessageRoleUser, Content: user}}}
}

// complete splices the constant part into an encoded chatRequest.
func (w *wire) complete(body, encoded []byte, maxTokens int) []byte {
	const messages = `"messages":[`
	split := bytes.Index(encoded, []byte(messages)) + len(messages)
	body = slices.Grow(body, len(encoded)+len(w.system)+len(w.fields)+48)
	body = append(body, encoded[:split]...)
	body = append(body, w.system...)
	body = append(body, encoded[split:bytes.LastIndexByte(encoded, '}')]...)
	body = append(body, `,"`+w.dialect.CapField+`":`...)
	body = strconv.AppendInt(body, int64(maxTokens), 10)
	body = append(body, w.fields...)
	return append(body, '}')
}

// Body is the exact request that Ask would send now.
func (c *Client) Body(user string, maxTokens int) json.RawMessage {
	encoded, err := json.Marshal(c.chatRequest(user))
	if err != nil {
		panic(err) // it holds only strings
	}
	return c.wire.Load().complete(nil, encoded, maxTokens)
}
