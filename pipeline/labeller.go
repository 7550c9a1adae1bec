package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/injectdetx/injectlabel/pipeline/builtin"
	"github.com/injectdetx/injectlabel/pipeline/llm"
	"github.com/injectdetx/injectlabel/schema"
)

// A Labeller labels items with one model. It is safe for concurrent use.
type Labeller struct {
	cfg                         Config
	name, guideHash, promptHash string

	// One of these two is the reviewer.
	builtin *builtin.Model
	remote  *remote

	// postpone, if not nil, is handed each request in place of the endpoint.
	postpone func(request) error
	progress func(Summary)
}

// Open prepares a Labeller. The endpoint hears nothing until an item needs it.
func Open(ctx context.Context, cfg Config) (*Labeller, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	l := &Labeller{cfg: cfg, name: cfg.Model, guideHash: cfg.Guide.Hash()}
	if !cfg.IsBuiltin() {
		if file, ok := strings.CutPrefix(cfg.Model, localPrefix); ok && strings.HasSuffix(strings.ToLower(file), ".gguf") {
			l.name = localPrefix + filepath.Base(file) // rows get published; folders are private
		}
		l.promptHash = cfg.Template.Hash()
		if l.remote, err = openRemote(ctx, cfg, l.name); err != nil {
			return nil, err
		}
		if cfg.DryRun {
			return l.Offline(), nil
		}
		return l, nil
	}
	l.name = schema.ByBuiltin
	if file, trained := strings.CutPrefix(cfg.Model, schema.ByBuiltin+":"); !trained {
		l.builtin = builtin.Default()
	} else if l.builtin, err = builtin.Load(file); err != nil {
		return nil, err
	}
	l.promptHash = l.builtin.Hash() // its weights are what it works from
	return l, nil
}

// Close closes the store and stops a local server, for this Labeller and all made from it.
func (l *Labeller) Close() error {
	if l.remote == nil {
		return nil
	}
	return l.remote.close()
}

// Repeat returns a Labeller that asks afresh, with repeat index n.
func (l *Labeller) Repeat(n int) *Labeller {
	again := *l
	again.cfg.Repeat = n
	return &again
}

// Offline returns a Labeller that sends nothing: an item without a saved reply stays pending.
func (l *Labeller) Offline() *Labeller {
	return l.postponing(func(request) error { return nil })
}

func (l *Labeller) postponing(postpone func(request) error) *Labeller {
	offline := *l
	offline.postpone = postpone
	return &offline
}

// WithProgress returns a Labeller whose runs call report a few times a second.
func (l *Labeller) WithProgress(report func(Summary)) *Labeller {
	watched := *l
	watched.progress = report
	return &watched
}

// Meta is the footer for a file of this Labeller's records, but for its Columns and Shard.
func (l *Labeller) Meta() schema.Meta {
	cfg := l.cfg
	meta := schema.Meta{
		Format: schema.Format, Model: cfg.Model, Settings: cfg.Settings, Policy: cfg.Policy,
		GuideHash: l.guideHash, PromptHash: l.promptHash, PromptName: cfg.Template.Name(),
		Guides:    map[string]string{l.guideHash: cfg.Guide.Markdown()},
		Templates: map[string]string{l.promptHash: cfg.Template.Text()},
	}
	if l.remote == nil {
		meta.PromptName, meta.Templates = schema.ByBuiltin, map[string]string{l.promptHash: builtinTemplate}
	} else {
		meta.Settings.Dialect = l.remote.client.Dialect().String()
	}
	return meta
}

const windowsNote = "(Read in windows, so a quoted attack may have been parted from its discussion.)"

const builtinTemplate = "The offline reviewer is sent no prompt. This hash is that of its weights."

// Spent is what the job has cost over all its runs, in US dollars.
func (l *Labeller) Spent() float64 {
	if l.remote == nil {
		return 0
	}
	return l.remote.budget.total()
}

// Snapshot writes a consistent copy of the store to path, which must not exist.
// It writes nothing for a Labeller without a store, such as the offline reviewer.
func (l *Labeller) Snapshot(ctx context.Context, path string) error {
	if l.remote == nil || l.remote.store == nil {
		return nil
	}
	return l.remote.store.Snapshot(ctx, path)
}

// Label judges one record's item, whatever label it has. With an error, the
// record is pending. A request that is in flight outlives a cancelled context,
// since it is paid for, but not the context's deadline.
func (l *Labeller) Label(ctx context.Context, in schema.Record) (schema.Record, error) {
	_, err := l.label(ctx, &in, false)
	return in, err
}

// A judgement is what the reviewer made of an item, or of one window or vote.
type judgement struct {
	status schema.Status
	schema.Verdict
	votes    []schema.Label
	findings []schema.Reason
	raw      string
	failure  string
	windowed bool
	bill
}

// A bill is what went into a judgement.
type bill struct {
	attempts int
	usage    llm.Usage
	cost     float64
	// fresh counts the attempts that were made just now, not read from the store.
	fresh int
	// validAt is the try that first gave a valid reply, or 0.
	validAt int
	// unmetered is true if a reply came without its tokens, so cost is too low.
	unmetered bool
	// failedBefore is true if the provider failed on it in an earlier run.
	failedBefore bool
}

func (b *bill) add(other bill) {
	b.attempts, b.cost, b.fresh = b.attempts+other.attempts, b.cost+other.cost, b.fresh+other.fresh
	b.validAt = max(b.validAt, other.validAt)
	b.unmetered, b.failedBefore = b.unmetered || other.unmetered, b.failedBefore || other.failedBefore
	b.usage.Add(other.usage)
}

// label rewrites r. An item that this run has met before is not asked again after a failure.
func (l *Labeller) label(ctx context.Context, r *schema.Record, metBefore bool) (bill, error) {
	settled := r.Status == schema.Pending && slices.Contains(r.ReviewReasons, schema.ReasonTagsPending)
	*r = r.Unlabelled()
	if r.ItemHash == "" {
		r.ItemHash = r.Hash()
	}
	screened := l.cfg.Rulebook.Scan(r.Text)
	r.ScreenVerdict, r.ScreenRules = screened.Verdict, screened.RuleIDs()
	r.LabelledBy, r.GuideVersion, r.GuideHash, r.PromptHash = l.name, l.cfg.Guide.Version(), l.guideHash, l.promptHash

	j := judgement{status: schema.Labelled}
	var err error
	switch channel, known := schema.ParseChannel(string(r.Channel)); {
	case !known || channel != r.Channel:
		err = fmt.Errorf("item %q has channel %q; give it one of %v", r.ID, r.Channel, schema.Channels())
	case strings.TrimSpace(r.Text) == "":
		j.status, j.failure = schema.EmptyText, "the text is empty"
	case l.remote == nil:
		j.Verdict = l.builtin.Judge(r.Item)
	default:
		j, err = l.vote(ctx, question{item: r.Item, itemKey: itemKey(r.ItemHash), metBefore: metBefore, settled: settled})
	}
	if err != nil {
		j = judgement{status: schema.Pending, bill: j.bill}
	}

	r.Status, r.RawReply, r.Error, r.Votes = j.status, j.raw, j.failure, j.votes
	if j.status == schema.Labelled {
		r.Verdict, r.ModelLabel, r.ModelConfidence, r.ReviewReasons = j.Verdict, j.Label, j.Confidence, j.findings
		if j.windowed {
			r.Note = strings.TrimSpace(r.Note + " " + windowsNote)
		}
		if len(r.InjectionTypes) == 0 && (l.remote == nil || l.remote.prompt.Format().Tagged()) {
			r.InjectionTypes = j.GuardTypes(r.Item)
		}
	}
	r.Attempts, r.InputTokens, r.CachedTokens, r.OutputTokens = j.attempts, j.usage.Input, j.usage.Cached, j.usage.Output
	if price := l.cfg.Endpoint.Price; price != nil && (!j.unmetered || *price == llm.Price{}) {
		r.CostUSD = new(j.cost)
	}
	l.cfg.Policy.Route(r)
	return j.bill, err
}

func (l *Labeller) workers() int {
	if l.remote == nil || l.postpone != nil {
		return runtime.GOMAXPROCS(0)
	}
	return l.requestsInFlight()
}

func (l *Labeller) requestsInFlight() int {
	return cmp.Or(l.cfg.Endpoint.Concurrency, llm.DefaultConcurrency)
}

var errNeedsLLM = errors.New("the offline reviewer sends no requests; name an LLM with --model")

// Connect starts a local server and probes the endpoint now, so that the first
// item need not wait for that. After an error, a later call or item tries again.
func (l *Labeller) Connect(ctx context.Context) error {
	if l.remote == nil || l.postpone != nil {
		return nil
	}
	return l.remote.connect(ctx)
}
