package main

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/injectdetx/injectlabel/cmd/internal/cli"
	"github.com/injectdetx/injectlabel/datasets"
	"github.com/injectdetx/injectlabel/pipeline"
	"github.com/injectdetx/injectlabel/schema"
)

func init() { verbs = append(verbs, newLabelCommand) }

type labelCommand struct {
	jobFlags
	batch                            pipeline.BatchOptions
	maxUnlabelled                    cli.Share
	dryRun, asJSON, force            bool
	partial, offline, throughBatches bool
}

func newLabelCommand() *cobra.Command {
	var c labelCommand
	cmd := &cobra.Command{
		Use:   "label INPUT... -o OUT.parquet",
		Short: "Label a corpus into Parquet",
		Long: `Label reads files, folders, globs, s3:// URLs or - for standard input, has a model
judge each item under the guide, and writes one row for each, in order.

Every reply is saved as it comes. Run the same command again to resume: nothing
is paid for twice. Without --model, the offline reviewer labels, with no key.

` + cli.ExitCodesHelp,
		Example: `  injectlabel label corpus.jsonl -o labels.parquet --model gpt-5-mini --dry-run
  injectlabel label corpus.jsonl -o labels.parquet --model gpt-5-mini --max-cost 20
  injectlabel label mail.csv --text-column body --channel email -o labels.parquet --model local:model.gguf
  injectlabel label cheap.parquet --only needs_review,positive --model gpt-5 -o labels.parquet`,
		Args: cobra.MinimumNArgs(1),
		RunE: c.run,
	}
	c.register(cmd, "Parquet `FILE`, a folder/ of parts, or either at an s3:// URL")
	flags := cmd.Flags()
	flags.BoolVar(&c.dryRun, "dry-run", false, "print the first request and the cost, and send nothing")
	flags.BoolVar(&c.asJSON, "json", false, "print the summary as JSON")
	flags.BoolVar(&c.force, "force", false, "let builtin labels replace LLM or human ones, or ask live while a batch is open")
	flags.BoolVar(&c.partial, "partial", false, "if the run stops, write what there is, with the rest pending")
	flags.BoolVar(&c.offline, "offline", false, "send nothing: write what the store has, with the rest pending")
	flags.Var(&c.maxUnlabelled, "max-unlabelled", "share of rows that may lack a label without exit code 3, such as 0.01 or 1%")
	flags.BoolVar(&c.throughBatches, "batch", false, "use the provider's Batch API: half the price, within 24 hours")
	flags.DurationVar(&c.batch.Poll, "batch-poll", 0, "longest pause between two looks at a batch (default 1m)")
	registerBatchSize(cmd, &c.batch)
	cmd.MarkFlagsMutuallyExclusive("batch", "offline")
	return cmd
}

func (c *labelCommand) run(cmd *cobra.Command, inputs []string) (err error) {
	ctx := cmd.Context()
	if c.output == "" && !c.dryRun {
		return cli.ExitUsage.Errorf("name the output, as in -o labels.parquet")
	}
	if extension := strings.ToLower(path.Ext(c.output)); c.output == "-" || slices.Contains([]string{".csv", ".tsv", ".json", ".jsonl", ".xlsx"}, extension) {
		return cli.ExitUsage.Errorf("labels are written to a Parquet file; use -o labels.parquet, then `injectlabel show labels.parquet --format csv` or jsonl")
	}
	job, err := c.open(cmd, inputs)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, job.close()) }()
	if c.dryRun {
		return c.printPlan(cmd, job)
	}
	if job.cfg.IsBuiltin() && !c.force {
		if err := cli.RefuseToDowngrade(ctx, c.output); err != nil {
			return err
		}
	}

	// The output is locked, and known to be writable, before anything is paid for.
	out, err := datasets.Create(ctx, c.output, job.meta(schema.Meta{}))
	if err != nil {
		return err
	}
	defer func() { out.Abort() }()
	progress := cli.NewProgress(cmd.ErrOrStderr(), job.total)
	job.cfg.Notify = progress.Notify
	labeller, err := pipeline.Open(ctx, job.cfg)
	if err != nil {
		progress.Finish()
		return err
	}
	defer func() { err = errors.Join(err, labeller.Close()) }()

	if err := c.refuseToPayTwice(ctx, labeller); err != nil {
		progress.Finish()
		return err
	}

	summary, stop := c.label(ctx, job, labeller.WithProgress(progress.Update), out)
	progress.Finish()
	report := labelReport{Summary: summary, Model: labeller.Meta().Model, Total: job.total, SecondPass: newSecondPassReport(job.secondPass)}
	if stop != nil {
		report.Stopped = stop.Error()
		if !c.partial {
			return errors.Join(c.printReport(cmd, report), resumeHint(stop, summary, job))
		}
		out.Abort()
		rewritten, err := datasets.Create(context.WithoutCancel(ctx), c.output, job.meta(schema.Meta{}))
		if err != nil {
			return errors.Join(stop, err)
		}
		out = rewritten
		if report.Summary, err = job.run(context.WithoutCancel(ctx), labeller.Offline(), out.Write); err != nil {
			return errors.Join(stop, err)
		}
		report.takeTraffic(summary)
	}
	if err := out.Commit(job.meta(labeller.Meta())); err != nil {
		return err
	}
	report.Output = c.output
	if err := errors.Join(c.printReport(cmd, report), stop); err != nil {
		return err
	}
	if unlabelled := report.Unlabelled(); float64(unlabelled) > float64(c.maxUnlabelled)*float64(report.Rows) {
		return cli.ExitUnlabelled.Errorf("no label for %s of %s (--max-unlabelled tolerates a share)", cli.Count(unlabelled), cli.Plural(report.Rows, "row"))
	}
	return nil
}

func (c *labelCommand) label(ctx context.Context, job *job, labeller *pipeline.Labeller, out *datasets.Writer) (pipeline.Summary, error) {
	if c.offline {
		labeller = labeller.Offline()
	}
	if !c.throughBatches {
		return job.run(ctx, labeller, out.Write)
	}
	fetched, stop := labeller.FetchByBatch(ctx, job.rows, c.batch)
	write := out.Write
	if stop != nil {
		write = func(*schema.Record) error { return nil } // only to count what there is
	}
	summary, err := job.run(context.WithoutCancel(ctx), labeller.Offline(), write)
	report := labelReport{Summary: summary}
	report.takeTraffic(fetched)
	return report.Summary, errors.Join(stop, err)
}

func (c *labelCommand) refuseToPayTwice(ctx context.Context, labeller *pipeline.Labeller) error {
	open, err := labeller.OpenBatches(ctx)
	if open > 0 && !c.throughBatches && !c.offline && !c.force {
		return errors.New("a batch for this model and prompt is still open at the provider; add --batch to collect it, or --force to pay for its items again")
	}
	return err
}

func resumeHint(stop error, summary pipeline.Summary, job *job) error {
	saved := summary.Rows - summary.Statuses[schema.Pending]
	if errors.Is(stop, context.Canceled) {
		stop = cli.ExitInterrupted.Errorf("interrupted")
	}
	if job.cfg.IsBuiltin() {
		return fmt.Errorf("%w\nThe output was not written", stop)
	}
	return fmt.Errorf("%w\n%s of %s are done and saved; the rest are pending, and the output was not written.\n"+
		"Run the same command to resume, or add --partial to write what there is", stop, cli.Count(saved), cli.Plural(job.total, "row"))
}
