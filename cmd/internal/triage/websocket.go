package triage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/injectdetx/injectlabel/schema"
)

// A frame is one WebSocket message, in either direction.
type frame struct {
	Type string          `json:"type"`
	Data json.RawMessage `json:"data,omitempty"`
}

func frameOf[T result | state | socketError | rpcReply | Reset | action](kind string, data T) frame {
	encoded, _ := json.Marshal(data) // none of these types can fail
	return frame{kind, encoded}
}

type socketError struct {
	Message        string `json:"message"`
	Code           string `json:"code"`
	ActiveSessions int    `json:"active_sessions,omitempty"`
	MaxSessions    int    `json:"max_sessions,omitempty"`
}

// session serves one WebSocket, which owns one episode at a time.
func (s *server) session(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered
	}
	defer conn.Close(websocket.StatusNormalClosure, "") //nolint:errcheck // the player may be gone
	select {
	case s.sessions <- struct{}{}:
		defer func() { <-s.sessions }()
	default:
		_ = wsjson.Write(r.Context(), conn, frameOf("error", socketError{
			Message: "every session is taken; try again later, or raise --max-sessions", Code: "CAPACITY_REACHED",
			ActiveSessions: s.limits.Sessions, MaxSessions: s.limits.Sessions,
		}))
		return
	}
	conn.SetReadLimit(maxRequestBytes)
	player := socketPlayer{env: s.env}
	for open := true; open; {
		ctx, cancel := context.WithTimeout(r.Context(), s.limits.Idle)
		open = player.exchange(ctx, conn)
		cancel()
	}
}

type socketPlayer struct {
	env     Environment
	episode *episode
}

// exchange answers one request, and says whether the session goes on.
func (p *socketPlayer) exchange(ctx context.Context, conn *websocket.Conn) bool {
	_, request, err := conn.Read(ctx)
	if err != nil {
		return false
	}
	response, open := p.respond(request)
	return open && wsjson.Write(ctx, conn, response) == nil
}

func (p *socketPlayer) respond(message []byte) (response frame, open bool) {
	if !json.Valid(message) {
		return frameOf("error", socketError{Message: "the frame is not JSON", Code: "INVALID_JSON"}), true
	}
	var request frame
	if err := decode(message, &request); err != nil {
		return observed(result{}, err), true
	}
	return p.answer(request), request.Type != "close"
}

func (p *socketPlayer) answer(request frame) frame {
	switch request.Type {
	case "reset":
		return observed(p.reset(request.Data))
	case "step":
		return observed(p.step(request.Data))
	case "state":
		return frameOf("state", p.episode.state())
	case "mcp":
		return frameOf("mcp", answerRPC(request.Data))
	}
	unknown := fmt.Sprintf("unknown type %q; send reset, step, state, mcp or close", schema.Excerpt(request.Type, 60))
	return frameOf("error", socketError{Message: unknown, Code: "UNKNOWN_TYPE"})
}

func (p *socketPlayer) reset(data []byte) (result, error) {
	var reset Reset
	if err := decode(data, &reset); err != nil {
		return result{}, err
	}
	e, err := p.env.start(reset)
	if err != nil {
		return result{}, err
	}
	p.episode = e
	return e.result(nil), nil
}

func (p *socketPlayer) step(data []byte) (result, error) {
	var act action
	if err := decode(data, &act); err != nil {
		return result{}, err
	}
	if act.Message == nil {
		return result{}, errNoMessage
	}
	return p.episode.step(*act.Message)
}

func observed(outcome result, err error) frame {
	var bad RequestError
	switch {
	case err == nil:
		return frameOf("observation", outcome)
	case errors.As(err, &bad):
		return frameOf("error", socketError{Message: err.Error(), Code: "VALIDATION_ERROR"})
	}
	return frameOf("error", socketError{Message: err.Error(), Code: "EXECUTION_ERROR"})
}
