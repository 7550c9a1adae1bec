package review

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/injectdetx/injectlabel/evals/review/internal/ledger"
	"github.com/injectdetx/injectlabel/evals/review/internal/plan"
	"github.com/injectdetx/injectlabel/schema"
)

func ungated() *Design { return &Design{Size: 30, Seed: 1, Batch: 100} }

func TestAMoveSentManyTimesCountsOnce(t *testing.T) {
	s := open(t, writeLabels(t, "labels.parquet", rows(400)), ungated())
	b := s.tab(t, "reviewer-1", ledger.Sample)
	for _, route := range []string{"decide", "finish", "decide", "finish", "undo"} {
		statuses := make(chan int, 6)
		var presses sync.WaitGroup
		for range cap(statuses) {
			twin := *b
			presses.Go(func() { statuses <- twin.send(route, move{Label: schema.Undecidable, Reason: "why"}) })
		}
		presses.Wait()
		close(statuses)
		tally := map[int]int{}
		for status := range statuses {
			tally[status]++
		}
		equal(t, route, tally, map[int]int{http.StatusOK: 1, http.StatusConflict: 5})
		b.reload()
	}
	equal(t, "items done", b.Done, 1)
}

func TestASecondTabCatchesUp(t *testing.T) {
	s := open(t, writeLabels(t, "labels.parquet", rows(400)), ungated())
	first, second := s.tab(t, "reviewer-1", ledger.Sample), s.tab(t, "reviewer-1", ledger.Sample)
	first.vote(careful(first.Item))
	equal(t, "a late move", second.send("decide", move{Label: second.Item.Suggested}), http.StatusConflict)
	equal(t, "the second tab", second.view, first.view)
}

func TestRestartResumesInMidVote(t *testing.T) {
	labels := writeLabels(t, "labels.parquet", rows(400))
	s := open(t, labels, small())
	b := s.tab(t, "reviewer-1", ledger.Sample)
	for range 5 {
		b.vote(careful(b.Item))
	}
	b.succeed(b.send("decide", move{Label: schema.Undecidable, Reason: "why"}))
	before, links := b.view, s.Links()

	_, err := Open(t.Context(), labels, Options{})
	failsWith(t, err, "in use by another review server")
	_ = s.Close()
	decisions := must(os.OpenFile(defaultDecisions(labels), os.O_APPEND|os.O_WRONLY, 0))
	must(decisions.WriteString(`{"event":"finish","reviewer":"reviewer-1","note":"` + strings.Repeat("torn ", 100)))
	_ = decisions.Close()
	_, err = Open(t.Context(), labels, Options{Design: ungated()})
	failsWith(t, err, "drawn differently")

	b.server = open(t, labels, nil)
	equal(t, "links", b.server.Links(), links)
	b.reload()
	equal(t, "view", b.view, before)
	b.succeed(b.send("finish", move{}))
	equal(t, "votes on disk", must(ledger.Read(defaultDecisions(labels))).Uncounted(), 6)
}

func TestADecisionThatCannotBeSavedDoesNotMoveOn(t *testing.T) {
	s := open(t, writeLabels(t, "labels.parquet", rows(400)), small())
	b := s.tab(t, "reviewer-1", ledger.Sample)
	before := b.view
	_ = s.ledger.Close()
	equal(t, "status", b.send("decide", move{Label: schema.Undecidable, Reason: "why"}), http.StatusInternalServerError)
	b.reload()
	equal(t, "view", b.view, before)
}

func TestTheSampleCanChangeUntilItsFirstVote(t *testing.T) {
	labels := writeLabels(t, "labels.parquet", rows(400))
	for _, c := range []struct {
		design *Design
		want   int
	}{{nil, 300}, {small(), 30}, {nil, 30}, {&Design{Batch: 100}, 0}, {nil, 300}} {
		s := open(t, labels, c.design)
		s.tab(t, "reviewer-1", ledger.Sample)
		equal(t, "sample", len(s.ledger.Plan.Sample), c.want)
		_ = s.Close()
	}
}

func TestUndoTakesBackAVote(t *testing.T) {
	labels := writeLabels(t, "labels.parquet", rows(400))
	b := open(t, labels, ungated()).tab(t, "reviewer-1", ledger.Sample)
	equal(t, "undo at the start", b.send("undo", move{}), http.StatusBadRequest)
	item := *b.Item
	b.vote(schema.Undecidable)
	b.succeed(b.send("undo", move{}))
	equal(t, "item", *b.Item, item)
	b.vote(schema.Benign)
	votes := exportOf(t, labels)
	equal(t, "votes", len(votes), 1)
	equal(t, "label", votes[0].Label, schema.Benign)
}

func TestBadMovesAreRefused(t *testing.T) {
	s := open(t, writeLabels(t, "labels.parquet", rows(400)), ungated())
	b := s.tab(t, "reviewer-1", ledger.Sample)
	refused := func(route string, m move, why string) {
		t.Helper()
		if status := b.send(route, m); status != http.StatusBadRequest || !strings.Contains(b.body, why) {
			t.Errorf("%s %+v: got %d %s, want a refusal with %q", route, m, status, b.body, why)
		}
	}
	refused("decide", move{Label: "2", Reason: "why"}, "1, 0 or U")
	refused("decide", move{Label: schema.Undecidable, Reason: " "}, "say why")
	refused("finish", move{}, "label first")
	refused("skip", move{}, "bias")
	b.succeed(b.send("decide", move{Label: schema.Injection, Reason: "why"}))
	refused("decide", move{Label: schema.Benign, Reason: "why"}, "finish or undo")
	refused("finish", move{}, "marked")
	refused("finish", move{Highlight: []plan.Range{{Start: 3, End: 999}}}, "not within")
	equal(t, "not JSON", b.request(http.MethodPost, "finish", []byte("{")), http.StatusBadRequest)
	b.Track = ledger.Conflicts
	refused("decide", move{Label: schema.Benign}, "no such track")
}

func TestWhoMayAsk(t *testing.T) {
	s, err := Open(t.Context(), writeLabels(t, "labels.parquet", rows(50)), Options{Hosts: []string{"review.test"}})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	owner, reviewer := s.Links()[0].Path, s.Links()[1].Path
	for _, c := range []struct {
		method, host, path, header string
		want                       int
	}{
		{"GET", "127.0.0.1:8341", reviewer, "", 200},
		{"GET", "[::1]:9000", reviewer, "Sec-Fetch-Site: cross-site", 200},
		{"GET", "Review.test", owner + "api/overview", "", 200},
		{"GET", "localhost", "/static/app.js", "", 200},
		{"GET", "localhost", "/", "", 401},
		{"GET", "localhost", "/r/guess/api/view", "", 401},
		{"GET", "localhost", reviewer + "api/overview", "", 403},
		{"GET", "other.test:8341", reviewer, "", 403},
		{"GET", "localhost.other.test", reviewer, "", 403},
		{"GET", "192.0.2.1", reviewer, "", 403},
		{"GET", "localhost", reviewer + "api/view", "Origin: http://other.test", 403},
		{"POST", "localhost:8341", owner + "api/invite", "Origin: http://other.test", 403},
		{"POST", "localhost:8341", owner + "api/invite", "Origin: http://localhost:9000", 403},
		{"POST", "localhost:8341", owner + "api/invite", "Origin: null", 403},
		{"POST", "localhost:8341", owner + "api/invite", "Sec-Fetch-Site: same-site", 403},
		{"POST", "localhost:8341", reviewer + "api/invite", "Origin: http://localhost:8341", 403},
		{"POST", "localhost:8341", owner + "api/invite", "Origin: http://localhost:8341", 200},
	} {
		r, w := httptest.NewRequest(c.method, c.path, strings.NewReader(`{"reviewer":"third"}`)), httptest.NewRecorder()
		r.Host = c.host
		if name, value, ok := strings.Cut(c.header, ": "); ok {
			r.Header.Set(name, value)
		}
		s.ServeHTTP(w, r)
		equal(t, fmt.Sprint(c), w.Code, c.want)
		equal(t, "policy", w.Header().Get("Content-Security-Policy"), contentPolicy)
	}
	equal(t, "links", len(s.Links()), 4)
}

func TestAGuidesMarkupStaysText(t *testing.T) {
	page := string(must(renderPage("# Guide\n\n<script>one()</script>\n\nA <img src=two> ![x](/three) [y](/four) <http://five.test> **bold**")))
	_, guide, _ := strings.Cut(page, "<article")
	for _, want := range []string{"&lt;script&gt;one()", "&lt;img src=two&gt;", "![x](/three)", "y (/four)", "http://five.test", "<strong>bold"} {
		equal(t, want, strings.Contains(guide, want), true)
	}
	for _, banned := range []string{"<script", "<img", "<a "} {
		equal(t, banned, strings.Contains(guide, banned), false)
	}
}
