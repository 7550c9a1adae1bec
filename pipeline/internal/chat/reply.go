package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/injectdetx/injectlabel/pipeline/llm"
)

// An Outcome says how a request for one item ended.
type Outcome string

// The outcomes. Stores hold these words.
const (
	Answered Outcome = "answered"
	CutOff   Outcome = "cut_off"
	Refused  Outcome = "refused"
	TooLong  Outcome = "too_long"
	// Failed is an error that only this item meets.
	Failed Outcome = "failed"
)

// A Reply is what came of one request.
type Reply struct {
	Outcome Outcome
	Content string
	// Detail says why the outcome is not Answered.
	Detail string
	Usage  llm.Usage
}

// Unmetered reports whether the model worked, but the endpoint did not count the tokens.
func (r Reply) Unmetered() bool {
	return (r.Outcome == Answered || r.Outcome == CutOff) && r.Usage == llm.Usage{}
}

// An exchange is one HTTP round trip, classified.
type exchange struct {
	Reply
	trouble  trouble
	status   int
	wait     time.Duration
	hinted   bool   // the server named the wait
	param    string // the request field that the server blames
	reasoned bool
	llamaCPP bool
}

// A trouble is a failure that is not yet known to be the item's own.
type trouble int

const (
	noTrouble trouble = iota
	throttled
	transient
	unreachable
	quotaSpent
	badKey
	notFound
	forbidden
	rejected
)

// completion is decoded here because go-openai drops cache writes, vLLM's
// reasoning, content in parts, and an error that comes with status 200.
type completion struct {
	Error   jsontext.Value `json:"error"`
	Choices []struct {
		FinishReason string         `json:"finish_reason"`
		Error        jsontext.Value `json:"error"`
		Message      struct {
			Content          messageContent `json:"content"`
			Refusal          string         `json:"refusal"`
			Reasoning        jsontext.Value `json:"reasoning"`
			ReasoningContent jsontext.Value `json:"reasoning_content"`
		} `json:"message"`
	} `json:"choices"`
	Usage struct {
		Prompt        float64 `json:"prompt_tokens"`
		Completion    float64 `json:"completion_tokens"`
		Total         float64 `json:"total_tokens"`
		PromptDetails struct {
			Cached     float64 `json:"cached_tokens"`
			CacheWrite float64 `json:"cache_write_tokens"`
		} `json:"prompt_tokens_details"`
		CompletionDetails struct {
			Reasoning float64 `json:"reasoning_tokens"`
		} `json:"completion_tokens_details"`
	} `json:"usage"`
}

// messageContent is a string, or a list of parts whose text is joined.
type messageContent string

func (c *messageContent) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return jsonv2.UnmarshalDecode(decoder, (*string)(c))
	}
	var parts []struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	err := jsonv2.UnmarshalDecode(decoder, &parts)
	for _, part := range parts {
		if part.Type == "text" || part.Type == "output_text" {
			*c += messageContent(part.Text)
		}
	}
	return err
}

func present(value jsontext.Value) bool { return len(value) > len(`null`) }

// classify reads a response. sent is the user message, which an error may echo.
func classify(status int, header http.Header, body []byte, sent string) exchange {
	if status != http.StatusOK {
		return classifyError(status, header, body, sent)
	}
	var given completion
	if err := jsonv2.Unmarshal(body, &given, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)); err != nil {
		return exchange{status: status, trouble: transient, Reply: Reply{Detail: "the response is not a chat completion: " + excerpt(string(body))}}
	}
	if present(given.Error) {
		return classifyError(status, header, body, sent)
	}
	e := exchange{status: status, Reply: Reply{Outcome: Answered, Usage: given.usage()}, llamaCPP: header.Get("Server") == "llama.cpp"}
	if len(given.Choices) == 0 {
		e.trouble, e.Detail = transient, "the response has no choices"
		return e
	}
	choice := given.Choices[0]
	if present(choice.Error) {
		wrapped, _ := json.Marshal(struct { // it was decoded a moment ago
			Error json.RawMessage `json:"error"`
		}{json.RawMessage(bytes.Clone(choice.Error))})
		return classifyError(status, header, wrapped, sent)
	}
	e.Content = strings.ToValidUTF8(string(choice.Message.Content), "\uFFFD")
	e.reasoned = given.Usage.CompletionDetails.Reasoning > 0 || present(choice.Message.Reasoning) ||
		present(choice.Message.ReasoningContent) || strings.HasPrefix(e.Content, "<think>")
	switch finish := strings.ToLower(choice.FinishReason); {
	case choice.Message.Refusal != "" || finish == "refusal":
		e.Outcome, e.Detail = Refused, "the model refused: "+excerpt(cmp.Or(choice.Message.Refusal, e.Content))
	case strings.HasPrefix(finish, "content_filter") || finish == "safety" || finish == "prohibited_content":
		e.Outcome, e.Detail = Refused, "a content filter stopped the reply"
	case finish == "length" || finish == "max_tokens" || finish == "model_length":
		e.Outcome, e.Detail = CutOff, "the reply was truncated by the token cap"
	case finish == "error" || finish == "abort":
		e.trouble, e.Detail = transient, "the provider broke off the reply"
	}
	return e
}

func (c *completion) usage() llm.Usage {
	count := func(tokens float64) int { return int(min(max(tokens, 0), 1e9)) }
	u := llm.Usage{
		Input:  count(c.Usage.Prompt),
		Cached: count(c.Usage.PromptDetails.Cached), CacheWrite: count(c.Usage.PromptDetails.CacheWrite),
		Output: count(c.Usage.Completion),
	}
	// Gemini bills its thinking, but counts it only in the total.
	if u.Input > 0 {
		u.Output = max(u.Output, count(c.Usage.Total)-u.Input)
	}
	// Some gateways leave cached tokens out of the prompt's count.
	if u.Cached+u.CacheWrite > u.Input {
		u.Input += u.Cached + u.CacheWrite
		u.Output = count(c.Usage.Completion)
	}
	return u
}
