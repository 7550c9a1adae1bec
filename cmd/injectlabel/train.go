package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/injectdetx/injectlabel/cmd/internal/cli"
	"github.com/injectdetx/injectlabel/pipeline/builtin"
)

func init() { verbs = append(verbs, newTrainCommand) }

type trainJob struct {
	input                   cli.InputFlags
	output                  string
	goldColumn, groupColumn string
	folds                   int
	maxFalsePositives       cli.Share
	asJSON                  bool
}

func newTrainCommand() *cobra.Command {
	job := trainJob{maxFalsePositives: 0.05}
	cmd := &cobra.Command{
		Use:   "train FILE... -o MODEL",
		Short: "Fit the offline reviewer to your labels",
		Long: `Fit the offline reviewer to labelled items, and report how it does on those held out.

FILE is a labels file, whose LLM and human labels are used, or any input with a
gold_label or label column. Spans help, but are not needed. Rows labelled U or
not at all are left out.

Whole groups are held out in turn, never random rows. The groups are the values
of --group-column, or of a column named source that has five or more; otherwise
items that share a long sentence form a group.`,
		Example: `  injectlabel train labels.parquet -o mine.model
  injectlabel train corpus.csv --channel email --gold-column is_attack --group-column campaign -o mine.model
  injectlabel label new.jsonl --model builtin:mine.model -o new.parquet`,
		Args: cobra.MinimumNArgs(1),
		RunE: job.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&job.output, "output", "o", "", "model `FILE` to write")
	flags.StringVar(&job.goldColumn, "gold-column", "", "input `COLUMN` with the labels to learn (default: a labels file's own, else gold_label or label)")
	flags.StringVar(&job.groupColumn, "group-column", "", "`COLUMN` whose values are held out whole, such as a source or an attack family")
	flags.IntVar(&job.folds, "folds", 5, "hold the groups out in `N` parts")
	flags.Var(&job.maxFalsePositives, "max-false-positives", "`SHARE` of held-out benign items that may be flagged; it sets the cutoff")
	flags.BoolVar(&job.asJSON, "json", false, "print the figures as JSON")
	job.input.Register(cmd)
	_ = cmd.MarkFlagRequired("output")
	return cmd
}

func (job *trainJob) run(cmd *cobra.Command, paths []string) error {
	if job.folds < 2 {
		return cli.ExitUsage.Errorf("--folds must be at least 2")
	}
	if err := trainCheckOutput(job.output); err != nil {
		return err
	}
	// Made first, so that a path that cannot be written fails before the work.
	draft, err := os.CreateTemp(filepath.Dir(job.output), ".model-*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", job.output, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	defer draft.Close()

	set, err := job.read(cmd, paths)
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Training on %s.\n", cli.Plural(len(set.examples), "item"))
	training, err := builtin.Train(cmd.Context(), set.examples, builtin.TrainOptions{Folds: job.folds, MaxFalsePositives: float64(job.maxFalsePositives)})
	if err != nil {
		return err
	}
	_, err = draft.Write(training.Model.Bytes())
	if err = errors.Join(err, draft.Chmod(0o644), draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), job.output)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", job.output, err)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s. Use it with --model %s\n", job.output, cli.ShellWord("builtin:"+job.output))

	report := newTrainReport(set, training)
	if job.asJSON {
		return cli.WriteJSON(cmd.OutOrStdout(), report)
	}
	return report.print(cmd.OutOrStdout())
}

// trainCheckOutput lets only an empty file or an earlier model be replaced,
// since a slip of -o could otherwise destroy labels that were paid for.
func trainCheckOutput(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Read(make([]byte, 1)); errors.Is(err, io.EOF) {
		return nil
	}
	if _, err := builtin.Load(path); errors.Is(err, builtin.ErrNotModel) || errors.As(err, new(*os.PathError)) {
		return cli.ExitUsage.Errorf("%s exists and is not a model; give -o another path", path)
	}
	return nil
}
