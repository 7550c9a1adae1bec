package chat

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const maxResponseBytes = 8 << 20

// A call travels in a request's context: what the doer adds, and what it saw.
type call struct {
	wire      *wire
	maxTokens int

	status int
	header http.Header
	body   []byte
}

type callKey struct{}

// doer is go-openai's HTTP client. It completes a chat request and keeps the raw
// response, from which errors are told apart better than from the library's.
type doer struct {
	client *Client
	http   *http.Client
}

func newHTTPClient(connections int) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 15 * time.Second, KeepAlive: 30 * time.Second}).DialContext,
			ForceAttemptHTTP2:   true,
			TLSHandshakeTimeout: 15 * time.Second,
			MaxIdleConnsPerHost: connections,
			IdleConnTimeout:     90 * time.Second,
			WriteBufferSize:     32 << 10, // one system call for a whole request
		},
		// A redirect would carry api-key and custom headers to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (d doer) Do(request *http.Request) (*http.Response, error) {
	sent, isChat := request.Context().Value(callKey{}).(*call)
	if !isChat {
		d.address(request, d.client.wire.Load().dialect)
		return d.send(request)
	}
	d.address(request, sent.wire.dialect)
	encoded := bytes.NewBuffer(make([]byte, 0, request.ContentLength+bytes.MinRead))
	if _, err := encoded.ReadFrom(request.Body); err != nil {
		return nil, err
	}
	body := sent.wire.complete(nil, encoded.Bytes(), sent.maxTokens)
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))

	response, err := d.send(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if sent.body, err = io.ReadAll(io.LimitReader(response.Body, maxResponseBytes)); err != nil {
		return nil, fmt.Errorf("read the response: %w", err)
	}
	sent.status, sent.header = response.StatusCode, response.Header
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("null"))}, nil
}

func (d doer) address(request *http.Request, dialect Dialect) {
	at, endpoint := d.client.address, d.client.cfg.Endpoint
	if dialect.AddV1 {
		request.URL.Path = "/v1" + request.URL.Path
	}
	request.URL.RawQuery = strings.Trim(request.URL.RawQuery+"&"+at.query, "&")
	if password, ok := at.user.Password(); ok {
		request.SetBasicAuth(at.user.Username(), password)
	}
	if at.isAzure() && endpoint.APIKey != "" {
		request.Header.Set("Api-Key", endpoint.APIKey)
	}
	for name, values := range endpoint.Header {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
}

func (d doer) send(request *http.Request) (*http.Response, error) {
	response, err := d.http.Do(request)
	var withURL *url.Error
	if errors.As(err, &withURL) {
		err = withURL.Err // the URL may hold a key
	}
	return response, err
}

// roundTrip sends one request. Once sent it is paid for, so it outlives a
// cancelled context, though not a deadline.
func (c *Client) roundTrip(ctx context.Context, w *wire, user string, maxTokens int) exchange {
	deadline := time.Now().Add(c.cfg.Endpoint.Timeout)
	if callers, ok := ctx.Deadline(); ok && callers.Before(deadline) {
		deadline = callers
	}
	sent := &call{wire: w, maxTokens: maxTokens}
	ctx, cancel := context.WithDeadline(context.WithValue(context.Background(), callKey{}, sent), deadline)
	defer cancel()

	var e exchange
	var dial *net.OpError
	switch _, err := c.api.CreateChatCompletion(ctx, c.chatRequest(user)); {
	case err == nil:
		if sent.status != http.StatusOK {
			sent.body = []byte(c.redact(string(sent.body), 4)) // before any excerpt can cut a key in two
		}
		e = classify(sent.status, sent.header, sent.body, user)
	case errors.As(err, &dial) && dial.Op == "dial":
		e.trouble, e.Detail = unreachable, err.Error()
	case errors.Is(err, context.DeadlineExceeded):
		e.trouble, e.Detail = transient, "no reply in time"
	default:
		e.trouble, e.Detail = transient, err.Error()
	}
	return c.redacted(e)
}

func (c *Client) redacted(e exchange) exchange {
	// A placeholder key such as "ollama" may be an honest word of a quote.
	e.Detail, e.Content = c.redact(e.Detail, 4), c.redact(e.Content, 12)
	return e
}

func (c *Client) redact(text string, shortest int) string {
	for _, secret := range c.secrets {
		if len(secret) >= shortest {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	return text
}
