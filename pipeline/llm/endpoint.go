// Package llm describes an OpenAI-compatible endpoint: where it is, its limits
// and its prices.
package llm

import (
	"net/http"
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

// A StopError is a failure that no item can get past, so the run must stop.
type StopError struct {
	Message string
	// Temporary is true of spent money and outages, false of a wrong key or setting.
	Temporary bool
}

func (e *StopError) Error() string { return e.Message }

// Resumable reports whether the same command may succeed later.
func (e *StopError) Resumable() bool { return e.Temporary }
