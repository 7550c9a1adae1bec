// Package llm asks an OpenAI-compatible endpoint: it settles the endpoint's
// dialect, keeps to its limits, and waits out its passing failures.
package llm

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// DefaultBaseURL is the endpoint used when none is given.
const DefaultBaseURL = "https://api.openai.com/v1"

// DefaultConcurrency is the ceiling on requests in flight when none is given.
const DefaultConcurrency = 16

// An Endpoint says where a model is served, and on what terms.
type Endpoint struct {
	BaseURL string
	APIKey  string
	Header  http.Header

	// Concurrency is a ceiling: fewer requests fly while the endpoint throttles.
	Concurrency int
	// RPM and TPM are requests and tokens a minute; 0 means no limit.
	RPM, TPM float64
	// Timeout bounds one request; 0 means 2 minutes, or 30 on this machine.
	Timeout time.Duration
	// Patience is how long an outage is waited out; 0 means 30 seconds.
	Patience time.Duration
	// TrustContext turns off the check for a prompt that was silently cut.
	TrustContext bool

	// Price is nil when it is not known.
	Price *Price
}

// An address is a parsed base URL. Its query may hold a key, so it is kept apart.
type address struct {
	base  url.URL
	query string
	user  *url.Userinfo
}

func parseAddress(baseURL string) (address, error) {
	parsed, err := url.Parse(cmp.Or(strings.TrimSpace(baseURL), DefaultBaseURL))
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return address{}, fmt.Errorf("the base URL must start with http:// or https://, as in %s", DefaultBaseURL)
	}
	path := strings.TrimSuffix(strings.TrimRight(parsed.Path, "/"), "/chat/completions")
	a := address{base: url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: path}, query: parsed.RawQuery, user: parsed.User}
	if a.isAzure() && path == "" {
		a.base.Path = "/openai/v1"
	}
	return a, nil
}

func (a address) String() string { return a.base.String() }

func (a address) isHost(domain string) bool {
	host := a.base.Hostname()
	return host == domain || strings.HasSuffix(host, "."+domain)
}

func (a address) isAzure() bool {
	return a.isHost("azure.com") || strings.Contains(a.base.Path, "/openai/deployments/") || strings.Contains(a.query, "api-version=")
}

func (a address) isLoopback() bool {
	return a.isHost("localhost") || net.ParseIP(a.base.Hostname()).IsLoopback()
}

// secrets lists what must never be repeated from a reply or an error.
func (e Endpoint) secrets(a address) []string {
	secrets := []string{e.APIKey}
	if password, ok := a.user.Password(); ok {
		secrets = append(secrets, password)
	}
	query, _ := url.ParseQuery(a.query) // what does not parse is not sent as a key either
	for _, named := range []map[string][]string{e.Header, query} {
		for name, values := range named {
			name = strings.ToLower(name)
			if strings.Contains(name, "key") || strings.Contains(name, "auth") || strings.Contains(name, "token") || strings.Contains(name, "secret") {
				for _, value := range values {
					secrets = append(secrets, strings.TrimPrefix(value, "Bearer "))
				}
			}
		}
	}
	return secrets
}
