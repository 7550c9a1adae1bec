package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/injectdetx/injectlabel/cmd/internal/cli"
	"github.com/injectdetx/injectlabel/pipeline"
	"github.com/injectdetx/injectlabel/pipeline/llm"
	"github.com/injectdetx/injectlabel/prompts"
	"github.com/injectdetx/injectlabel/schema"
)

// A labelPlan is what --dry-run prints.
type labelPlan struct {
	// Request is null if there is nothing to send.
	Request json.RawMessage `json:"request"`
	pipeline.Estimate
	// SpentUSD is what the output has cost so far.
	SpentUSD float64       `json:"spent_usd"`
	Cheaper  []cheaperPlan `json:"cheaper_plans"`
}

type cheaperPlan struct {
	Name string `json:"name"`
	pipeline.Estimate
}

func (c *labelCommand) printPlan(cmd *cobra.Command, job *job) error {
	plan, err := c.plan(cmd.Context(), job)
	if err != nil {
		return err
	}
	if c.asJSON {
		return cli.WriteJSON(cmd.OutOrStdout(), plan)
	}
	if plan.Request != nil {
		if err := cli.WriteJSON(cmd.OutOrStdout(), plan.Request); err != nil {
			return err
		}
	}
	return plan.print(cmd.ErrOrStderr(), job.cfg)
}

func (c *labelCommand) plan(ctx context.Context, job *job) (plan labelPlan, err error) {
	cfg := job.cfg
	if cfg.IsBuiltin() {
		// The request is still worth seeing to someone who is writing a prompt.
		cfg.Model = "MODEL"
	}
	cfg.DryRun = true
	labeller, err := pipeline.Open(ctx, cfg)
	if err != nil {
		return plan, err
	}
	defer func() { err = errors.Join(err, labeller.Close()) }()
	for r, err := range job.rows {
		if err != nil {
			return plan, err
		}
		if r.Status == schema.Pending {
			if plan.Request, err = labeller.Request(r.Item); err != nil {
				return plan, err
			}
			break
		}
	}
	if plan.Estimate, err = labeller.Estimate(ctx, job.rows); err != nil {
		return plan, err
	}
	plan.SpentUSD = labeller.Spent()

	batched := plan.scaled(1, llm.BatchDiscount)
	batched.Hours, batched.Limit = 24, "batch window"
	if c.throughBatches {
		plan.Estimate = batched
	}
	if plan.Calls == 0 {
		return plan, nil
	}
	if cfg.Template.Name() == "reviewer" {
		compact, err := estimateCompact(ctx, cfg, job)
		if err != nil {
			return plan, err
		}
		plan.Cheaper = append(plan.Cheaper, cheaperPlan{"--prompt compact", compact})
	}
	if !c.throughBatches {
		plan.Cheaper = append(plan.Cheaper, cheaperPlan{"--batch", batched})
	}
	if job.secondPass == nil {
		share, err := secondPassShare(ctx, job)
		if err != nil {
			return plan, err
		}
		plan.Cheaper = append(plan.Cheaper, cheaperPlan{"two passes", plan.scaled(share, 1)})
	}
	return plan, nil
}

func estimateCompact(ctx context.Context, cfg pipeline.Config, job *job) (estimate pipeline.Estimate, err error) {
	if cfg.Template, err = prompts.Load("compact"); err != nil {
		return estimate, err
	}
	labeller, err := pipeline.Open(ctx, cfg)
	if err != nil {
		return estimate, err
	}
	estimate, err = labeller.Estimate(ctx, job.rows)
	return estimate, errors.Join(err, labeller.Close())
}

// secondPassShare is the share of rows that a first pass by the offline reviewer would send on.
func secondPassShare(ctx context.Context, job *job) (float64, error) {
	const pilotSize = 2000
	labeller, err := pipeline.Open(ctx, pipeline.Config{Policy: job.cfg.Policy, Rulebook: job.cfg.Rulebook})
	if err != nil {
		return 0, err
	}
	sentOn := 0
	summary, err := labeller.Run(ctx, pipeline.Pilot(job.rows, job.total, pilotSize, 1), func(r *schema.Record) error {
		if r.NeedsReview || r.Label == schema.Injection {
			sentOn++
		}
		return nil
	})
	share := float64(sentOn) / float64(summary.Rows)
	audited := pipeline.AuditSize(int((1 - share) * float64(job.total)))
	return share + float64(audited)/float64(job.total), errors.Join(err, labeller.Close())
}

// scaled is the plan for a share of the calls, at a share of the price.
func (p labelPlan) scaled(calls, price float64) pipeline.Estimate {
	e := p.Estimate
	for _, count := range []*int{&e.Calls, &e.InputTokens, &e.CachedTokens, &e.OutputTokens} {
		*count = int(float64(*count)*calls + 0.5)
	}
	if e.Hours *= calls; e.CostUSD != nil {
		e.CostUSD, e.UncachedCostUSD = new(*e.CostUSD*calls*price), new(*e.UncachedCostUSD*calls*price)
	}
	return e
}

func (p labelPlan) print(w io.Writer, cfg pipeline.Config) error {
	fmt.Fprintf(w, "Dry run: nothing was sent. Of %s, %s are in the store.\n", cli.Plural(p.Rows, "row"), cli.Count(p.Reused))
	if cfg.IsBuiltin() {
		fmt.Fprintln(w, "The offline reviewer makes no calls and costs nothing. The request and the table are for an LLM.")
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nplan\tcalls\ttokens in\tcached\ttokens out\tcost\tif uncached\ttime")
	for _, plan := range append([]cheaperPlan{{"as given", p.Estimate}}, p.Cheaper...) {
		fmt.Fprintf(table, "%s\t%s\t%s\t%.0f%%\t%s\t%s\t%s\t%s (%s)\n", plan.Name, cli.Count(plan.Calls), cli.Count(plan.InputTokens),
			100*float64(plan.CachedTokens)/float64(max(1, plan.InputTokens)), cli.Count(plan.OutputTokens),
			cli.Dollars(plan.CostUSD), cli.Dollars(plan.UncachedCostUSD), cli.Duration(plan.Hours*3600), plan.Limit)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintln(w, "\nTokens are estimated without a tokenizer; retries come on top; time assumes 3 s a call.")
	fmt.Fprintln(w, "Two passes: label with builtin, then send its --only needs_review,positive rows to this model.")
	switch {
	case p.CostUSD == nil:
		fmt.Fprintln(w, "No price is known for this model; give one with --price IN,CACHED,OUT.")
	case cfg.Endpoint.Price == nil && llm.ListPrice(cfg.Model) != nil:
		fmt.Fprintf(w, "The price is the list price of %s; --price IN,CACHED,OUT gives yours.\n", llm.ListPricesDate)
	}
	if cfg.MaxCost > 0 && p.CostUSD != nil && p.SpentUSD+*p.CostUSD > cfg.MaxCost {
		fmt.Fprintf(w, "With %s spent already, this would stop at --max-cost.\n", cli.Dollars(&p.SpentUSD))
	}
	return nil
}
