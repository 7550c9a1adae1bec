// Package review has people check a labels file: a random sample, from which
// the model's quality is estimated, and the queue of rows that need review.
//
// [Open] serves the page. Decisions go to a file of their own and are tied to an
// item's content, so they hold for any labels file with the same items.
// [Export] turns them into gold for package evals, and [Apply] into labels.
package review

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/injectdetx/injectlabel/evals/review/internal/ledger"
	"github.com/injectdetx/injectlabel/schema"
)

// Options set up a [Server]. The zero value is ready to use.
type Options struct {
	// Decisions is the path of the decisions file. By default that of
	// labels.parquet is labels.review.jsonl.
	Decisions string
	// Design is fixed by the sample's first vote. When it is nil, the design is the
	// one on file or else the default; a file in which every row needs review gets no sample.
	Design *Design
	// Reviewers join those on file. If there are none at all, two are made.
	Reviewers []string
	// Hosts are the names, besides this machine's addresses, by which browsers may reach the page.
	Hosts []string
	// Decode finds the encoded stretches of a text. It may be nil.
	Decode func(text string) []schema.Decoding
}

// A Server is the review page. It is safe for concurrent use.
type Server struct {
	options Options
	// neighbours are other decisions files beside a new one: the owner may have meant one of them.
	neighbours []string
	handler    http.Handler
	// page is the HTML with the guide in it, and guideHash names that guide.
	page      []byte
	guideHash string
	live      liveAgreement

	// mu guards the rest, and is held until a decision is on disk.
	mu     sync.Mutex
	corpus *corpus
	ledger *ledger.File
	seats  map[seat]*place
}

// Open prepares the review of a labels file, or resumes it. The caller listens
// and must Close the server, which locks the decisions file until then.
func Open(ctx context.Context, labels string, options Options) (_ *Server, err error) {
	var neighbours []string
	if options.Decisions == "" {
		options.Decisions = defaultDecisions(labels)
		neighbours = decisionsBeside(options.Decisions)
	}
	for _, name := range options.Reviewers {
		if err := checkName(name); err != nil {
			return nil, err
		}
	}
	s := &Server{options: options, neighbours: neighbours, seats: map[seat]*place{}}
	if s.corpus, err = openCorpus(ctx, labels); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = s.Close()
		}
	}()
	if s.ledger, err = ledger.Open(options.Decisions); err != nil {
		return nil, err
	}
	if err := s.settlePlan(); err != nil {
		return nil, err
	}
	if err := s.admit(options.Reviewers); err != nil {
		return nil, err
	}
	guideText := guideOf(s.corpus.labels.Meta())
	if s.page, err = renderPage(guideText); err != nil {
		return nil, err
	}
	s.guideHash, s.handler = schema.HashText(guideText), s.routes()
	return s, nil
}

// Close releases the files. Every decision is already on disk.
func (s *Server) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.corpus.labels.Close()
	if s.ledger != nil {
		err = errors.Join(err, s.ledger.Close())
	}
	return err
}

// A Link is one person's way in. Its Path is a secret.
type Link struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// Links lists the owner's link and then the reviewers'. They outlast a restart.
func (s *Server) Links() []Link {
	s.mu.Lock()
	defer s.mu.Unlock()
	var links []Link
	for _, r := range s.ledger.Reviewers {
		links = append(links, Link{Name: r.Name, Path: pathOf(r)})
	}
	return links
}

func pathOf(r *ledger.Reviewer) string { return "/r/" + r.Secret + "/" }

// Summary describes the sample, the precision to expect of it, the gate and the queue, for a terminal.
func (s *Server) Summary() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return tabulate(s.facts())
}

// Names reach terminals and spreadsheets, so they are kept plain.
var validName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN ._@'-]{0,39}$`)

func checkName(name string) error {
	if !validName.MatchString(name) {
		return ledger.Refusal(fmt.Sprintf("%q will not do as a reviewer's name; use up to 40 letters, digits, spaces and . _ @ ' -", name))
	}
	if strings.EqualFold(name, ledger.Owner) || strings.EqualFold(name, "model") {
		return ledger.Refusal(fmt.Sprintf("the name %q is reserved; choose another for the reviewer", name))
	}
	return nil
}

func (s *Server) admit(names []string) error {
	if len(names) == 0 && len(s.ledger.Reviewers) <= 1 {
		names = []string{"reviewer-1", "reviewer-2"}
	}
	for _, name := range append([]string{ledger.Owner}, names...) {
		if s.ledger.Reviewer(name) != nil {
			continue
		}
		if err := s.join(name); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) join(name string) error {
	return s.ledger.Record(ledger.Event{Kind: ledger.Join, Reviewer: name, Secret: strings.ToLower(rand.Text())})
}
