// Package ledger keeps people's decisions. The file is a list of events that
// only ever grows; all else (whose turn it is, who passed the gate, which votes
// count) is worked out from them.
package ledger

import (
	"time"

	"github.com/injectdetx/injectlabel/evals/review/internal/plan"
	"github.com/injectdetx/injectlabel/schema"
)

// Owner is the name under which the owner joins and votes.
const Owner = "owner"

// A Track is a line of work. Only votes on the sample enter its statistics.
type Track string

// The tracks.
const (
	Sample    Track = "sample"
	Queue     Track = "queue"
	Conflicts Track = "conflicts"
)

// A Kind says what an event records.
type Kind string

// The kinds of event.
const (
	// Draw sets the plan. It may be replaced until the sample's first vote.
	Draw Kind = "draw"
	// Join adds a reviewer with the secret of their link.
	Join Kind = "join"
	// Deal hands a reviewer a batch of items.
	Deal Kind = "deal"
	// Decide begins a vote with its label.
	Decide Kind = "decide"
	// Finish completes a vote with its spans and looks.
	Finish Kind = "finish"
	// Undo takes back a reviewer's last vote on a track.
	Undo Kind = "undo"
	// Grant allows a reviewer who failed the gate a fresh first batch.
	Grant Kind = "grant"
	// Withdraw stops scoring a plant whose label was not so sure after all.
	Withdraw Kind = "withdraw"
)

// An Event is one line of the file.
type Event struct {
	Kind     Kind      `json:"event"`
	At       time.Time `json:"at"`
	Reviewer string    `json:"reviewer,omitempty"`
	Secret   string    `json:"secret,omitempty"`

	Plan *plan.Plan `json:"plan,omitempty"`
	// Items lists a batch by item_hash, and Gate marks a first batch.
	Items []string `json:"items,omitempty"`
	Gate  bool     `json:"gate,omitempty"`

	Track     Track        `json:"track,omitempty"`
	Item      string       `json:"item_hash,omitempty"`
	Suggested schema.Label `json:"suggested,omitempty"`
	Label     schema.Label `json:"label,omitempty"`
	Reason    string       `json:"reason,omitempty"`
	// Guide is the hash of the guide that the page showed.
	Guide     string        `json:"guide_hash,omitempty"`
	Spans     []schema.Span `json:"spans,omitempty"`
	LooksFake bool          `json:"looks_fake,omitempty"`
}
