package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/spf13/cobra"

	"github.com/injectdetx/injectlabel/cmd/internal/cli"
	"github.com/injectdetx/injectlabel/cmd/internal/revision"
	"github.com/injectdetx/injectlabel/datasets"
	"github.com/injectdetx/injectlabel/guide"
	"github.com/injectdetx/injectlabel/pipeline"
	"github.com/injectdetx/injectlabel/pipeline/relabel"
	"github.com/injectdetx/injectlabel/schema"
)

// A relabelNight holds what one run of relabel has open.
type relabelNight struct {
	*relabelCommand
	cmd *cobra.Command

	old      *datasets.Labels
	added    *datasets.Input
	out      *datasets.Writer
	labeller *pipeline.Labeller
	job      *relabel.Job
	cfg      pipeline.Config
	progress *cli.Progress
	// unreached names the edits that the template leaves out.
	unreached []string
}

func (n *relabelNight) open(oldPath string) (err error) {
	ctx := n.cmd.Context()
	if n.old, err = datasets.OpenLabels(ctx, oldPath); err != nil {
		return err
	}
	if err := n.configure(oldPath); err != nil {
		return err
	}
	columns, err := n.openAdded()
	if err != nil {
		return err
	}
	if !n.dryRun {
		if err := n.lockOutput(oldPath, columns); err != nil {
			return err
		}
	}
	if err := n.gates.readGold(n.cmd, oldPath, n.old, n.added != nil); err != nil {
		return err
	}
	n.options.Guide, n.options.RetryFailed, n.options.Progress = n.cfg.Guide, n.cfg.RetryFailed, n.beginStage
	if n.job, err = relabel.Prepare(ctx, n.old, n.options); err != nil {
		return err
	}
	n.labeller, err = pipeline.Open(ctx, n.cfg)
	return err
}

func (n *relabelNight) configure(oldPath string) (err error) {
	old := n.old.Meta()
	if n.cfg, err = n.model.ConfigAfter(n.cmd, cmp.Or(n.output, oldPath), old); err != nil {
		return err
	}
	if err := n.cfg.Check(); err != nil {
		return cli.ExitUsage.Errorf("%w", err)
	}
	// A file that is relabelled in place each night gets a budget for each night.
	n.cfg.Job += fmt.Sprintf(" relabel %s %d", n.cfg.Guide.Hash(), n.old.Len())
	n.cfg.DryRun, n.cfg.Notify = n.dryRun, n.notify

	guidePath, _ := n.cmd.Flags().GetString("guide")
	guideWarn(n.cmd.ErrOrStderr(), cmp.Or(guidePath, oldPath), n.cfg.Guide)
	if n.cfg.Guide.Hash() != old.GuideHash {
		guideWarnUnread(n.cfg, "no revision can move its labels")
		n.warnUnreached(old)
	}
	if !n.options.All && (n.cfg.Model != old.Model || !n.cfg.IsBuiltin() && n.cfg.Template.Hash() != old.PromptHash) {
		n.notify("The model or template differs from the old file's. That alone asks no row again; --all does.")
	}
	return nil
}

func (n *relabelNight) warnUnreached(old schema.Meta) {
	before, err := guide.Parse(old.Guides[old.GuideHash])
	if err != nil || n.cfg.IsBuiltin() {
		return // there is no diff, or no prompt
	}
	n.unreached = revision.Unreached(n.cfg.Template, before, n.cfg.Guide)
	if len(n.unreached) > 0 && n.cfg.Template.ReadsGuide() {
		n.notify(fmt.Sprintf("The edit of %s does not reach this prompt: the template %s leaves it out, so it can move no label. To apply it, use --prompt reviewer --all.",
			strings.Join(n.unreached, ", "), n.cfg.Template.Name()))
	}
}

// openAdded returns the new file's source columns.
func (n *relabelNight) openAdded() ([]schema.Column, error) {
	var paths []string
	for _, path := range n.add {
		if datasets.FindsNothing(n.cmd.Context(), path) {
			n.notify(fmt.Sprintf("Nothing to add from %s: it has no data file.", path))
		} else {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return n.old.Meta().Columns, nil
	}
	options, err := n.input.Options()
	if err != nil {
		return nil, err
	}
	n.added, err = datasets.Open(n.cmd.Context(), paths, options)
	if errors.Is(err, datasets.ErrNoRows) {
		n.notify(fmt.Sprintf("Nothing to add: %v.", err))
		return n.old.Meta().Columns, nil
	}
	if err != nil {
		return nil, err
	}
	for _, note := range n.added.Notes() {
		n.notify(note)
	}
	columns := datasets.UniteColumns(n.old.Meta().Columns, n.added.Columns())
	n.options.Added = func(yield func(schema.Record, error) bool) {
		for r, err := range n.added.Records() {
			if r.Source = datasets.RemapSource(r.Source, n.added.Columns(), columns); !yield(r, err) {
				return
			}
		}
	}
	return columns, nil
}

func (n *relabelNight) lockOutput(oldPath string, columns []schema.Column) (err error) {
	ctx := n.cmd.Context()
	if n.cfg.IsBuiltin() && !n.force {
		if existing, err := datasets.OpenLabels(ctx, n.output); err == nil {
			model := existing.Meta().Model
			_ = existing.Close()
			if !(pipeline.Config{Model: model}).IsBuiltin() {
				return fmt.Errorf("%s holds labels by %s, which the offline reviewer's would replace; give another --model or output, or --force", n.output, model)
			}
		}
	}
	if n.out, err = datasets.Create(ctx, n.output, schema.Meta{Columns: columns}); err != nil {
		return err
	}
	// Another job may have replaced the old file before the lock was ours.
	locked, err := datasets.OpenLabels(ctx, oldPath)
	if err != nil {
		return err
	}
	earlier := n.old
	n.old = locked
	if err := earlier.Close(); err != nil || reflect.DeepEqual(earlier.Meta(), locked.Meta()) {
		return err
	}
	return fmt.Errorf("%s has just been replaced by another job; run the command again", oldPath)
}

func (n *relabelNight) printPlan() error {
	estimate, err := n.labeller.Estimate(n.cmd.Context(), n.job.Planned())
	if err != nil {
		return err
	}
	plan := revision.NewDryRun(n.job, n.labeller.Meta().Model, estimate)
	plan.Unreached = n.unreached
	if n.asJSON {
		return cli.WriteJSON(n.cmd.OutOrStdout(), plan)
	}
	return plan.Print(n.cmd.OutOrStdout())
}

// run returns the report so far even with an error.
func (n *relabelNight) run() (*revision.Report, error) {
	report := &revision.Report{Model: n.labeller.Meta().Model, Output: n.output, Unreached: n.unreached}
	reviewer := relabel.Labeller{Labeller: n.labeller.WithProgress(func(s pipeline.Summary) { n.progress.Update(s) })}
	err := n.gates.watch(report, func(also func(*schema.Record)) (err error) {
		report.Report, err = n.job.Run(n.cmd.Context(), reviewer, func(r *schema.Record) error {
			also(r)
			return n.out.Write(r)
		})
		return err
	})
	n.endStage()
	if n.cfg.IsBuiltin() {
		report.FullRunCalls, report.CallsSaved, report.CostUSD = 0, 0, nil
	}
	if err != nil || !n.gates.passed(report) {
		return report, err
	}
	// Windows cannot replace a file that is open.
	err, n.old = n.old.Close(), nil
	if err == nil {
		err = n.out.Commit(report.Meta)
	}
	report.Written = err == nil
	return report, err
}

func (n *relabelNight) beginStage(stage string, rows int) {
	n.endStage()
	n.notify(fmt.Sprintf("%s: %s", stage, cli.Plural(rows, "row")))
	n.progress = cli.NewProgress(n.cmd.ErrOrStderr(), rows)
}

func (n *relabelNight) endStage() {
	if n.progress != nil {
		n.progress.Finish()
		n.progress = nil
	}
}

func (n *relabelNight) notify(message string) {
	if n.progress != nil {
		n.progress.Notify(message)
		return
	}
	fmt.Fprintln(n.cmd.ErrOrStderr(), schema.Printable(message))
}

func (n *relabelNight) close() (err error) {
	if n.out != nil {
		n.out.Abort()
	}
	shut := func(open bool, closer io.Closer) {
		if open {
			err = errors.Join(err, closer.Close())
		}
	}
	shut(n.labeller != nil, n.labeller)
	shut(n.added != nil, n.added)
	shut(n.old != nil, n.old)
	return err
}
