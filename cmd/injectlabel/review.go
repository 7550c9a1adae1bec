package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/injectdetx/injectlabel/cmd/internal/cli"
	"github.com/injectdetx/injectlabel/evals/review"
)

func init() { verbs = append(verbs, newReviewCommand) }

func newReviewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "review",
		Short: "Have people check a sample of the labels, and the rows that need review",
		Example: `  injectlabel review serve labels.parquet
  injectlabel review export labels.parquet -o human.jsonl
  injectlabel eval labels.parquet --gold human.jsonl
  injectlabel review apply labels.parquet -o reviewed.parquet`,
	}
	cmd.AddCommand(newReviewServeCommand(), newReviewExportCommand(), newReviewApplyCommand())
	return cmd
}

func reviewDecisionsFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "decisions", "", "`FILE` of people's decisions (default: labels.review.jsonl for labels.parquet)")
}

func newReviewApplyCommand() *cobra.Command {
	var decisions, output string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "apply FILE -o NEW.parquet",
		Short: "Write a copy of the labels in which people's decisions win",
		Long: `Write a copy of a labels file in which people's decisions, from the sample and
the queue, win. Those rows are labelled_by human; model_label keeps the model's answer.
Decisions are tied to an item's content, so they also apply to a relabelled file.`,
		Example: `  injectlabel review apply labels.parquet -o reviewed.parquet
  injectlabel review apply relabelled.parquet --decisions labels.review.jsonl -o reviewed.parquet`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if reviewSameFile(args[0], output) || review.IsDecisions(output) {
				return cli.ExitUsage.Errorf("%s is an input; name a new file with -o", output)
			}
			applied, err := review.Apply(cmd.Context(), args[0], decisions, output)
			if err != nil {
				return err
			}
			reviewReportApplied(cmd, applied, output)
			if asJSON {
				return cli.WriteJSON(cmd.OutOrStdout(), applied)
			}
			return nil
		},
	}
	reviewDecisionsFlag(cmd, &decisions)
	cmd.Flags().StringVarP(&output, "output", "o", "", "the new labels `FILE`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the counts as JSON")
	_ = cmd.MarkFlagRequired("output")
	return cmd
}

func reviewReportApplied(cmd *cobra.Command, applied review.Applied, output string) {
	stderr := cmd.ErrOrStderr()
	for _, note := range applied.Notes {
		fmt.Fprintln(stderr, note)
	}
	fmt.Fprintf(stderr, "Wrote %s: people decided %d of %d rows, and overruled the model on %d.\n", output, applied.Decided, applied.Rows, applied.Overruled)
	if applied.Conflicts > 0 {
		fmt.Fprintf(stderr, "Rows that keep their label until the owner settles conflicting votes: %d.\n", applied.Conflicts)
	}
	if applied.TagsPending > 0 {
		fmt.Fprintf(stderr, "Injections that have no tags yet: %d. Have the model tag them, keeping people's labels:\n  injectlabel label %s --only tags_pending --model MODEL -o tagged.parquet\n", applied.TagsPending, output)
	}
}

func reviewSameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return a == b || errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
