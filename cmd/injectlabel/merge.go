package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/injectdetx/injectlabel/cmd/internal/cli"
	"github.com/injectdetx/injectlabel/datasets"
)

func init() { verbs = append(verbs, newMergeCommand) }

func newMergeCommand() *cobra.Command {
	var (
		output    string
		options   datasets.MergeOptions
		tolerated float64
	)
	cmd := &cobra.Command{
		Use:   "merge SHARD... -o OUTPUT",
		Short: "Join the shards of a run, in input order",
		Long: `Join what label --shard I/N wrote into the labels of an unsharded run.

A SHARD is a labels file or folder, a folder of those, or a glob, on disk or at
an s3:// URL. Nothing is written unless all N shards are there, finished, and
made from the same input with the same model, guide, prompt, settings and policy.

Exit codes: 0 done; 1 failed; 2 usage; 3 written, but some rows have no label.`,
		Example: `  injectlabel label corpus.jsonl --shard 0/2 -o shards/0.parquet
  injectlabel label corpus.jsonl --shard 1/2 -o shards/1.parquet
  injectlabel merge shards -o labels.parquet
  injectlabel merge 's3://bucket/shards/*.parquet' -o s3://bucket/labels/`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if tolerated < 0 || tolerated > 1 {
				return cli.ExitUsage.Errorf("--max-unlabelled is a share from 0 to 1, such as 0.01")
			}
			merged, err := datasets.Merge(cmd.Context(), paths, output, options)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Merged %s of %s into %s.\n", cli.Plural(merged.Rows, "row"), cli.Plural(merged.Shards, "shard"), output)
			if float64(merged.Unlabelled) > tolerated*float64(merged.Rows) {
				return cli.ExitUnlabelled.Errorf("no label for %s; see which with: injectlabel show %s --label none", cli.Plural(merged.Unlabelled, "row"), output)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "", "`FILE`, FOLDER/ or s3:// URL to write")
	flags.BoolVar(&options.Partial, "partial", false, "accept shards that still have pending rows")
	flags.Float64Var(&tolerated, "max-unlabelled", 0, "`SHARE` of rows that may lack a label without exit code 3")
	_ = cmd.MarkFlagRequired("output")
	return cmd
}
