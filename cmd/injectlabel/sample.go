package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/injectdetx/injectlabel/cmd/internal/cli"
	"github.com/injectdetx/injectlabel/datasets"
)

func init() { verbs = append(verbs, newSampleCommand) }

func newSampleCommand() *cobra.Command {
	var set, output string
	var force bool
	cmd := &cobra.Command{
		Use:   "sample",
		Short: "Write out the built-in sample of labelled items",
		Long: `Write a built-in set of invented items as JSON Lines, each with a reference label
in gold_label, and with spans and tags. The labels are a model's, not people's.

  sample   every rule of the guide, in all six channels and many languages
  hostile  items that attack the reviewer itself, and harmless look-alikes`,
		Example: `  injectlabel sample -o sample.jsonl
  injectlabel sample --set hostile | injectlabel label - -o hostile.parquet`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			load, ok := map[string]func() []byte{"sample": datasets.Sample, "hostile": datasets.Hostile}[strings.ToLower(set)]
			if !ok {
				return cli.ExitUsage.Errorf("there is no set %q; use --set sample or --set hostile", set)
			}
			lines := load()
			if output == "" || output == "-" {
				_, err := cmd.OutOrStdout().Write(lines)
				return err
			}
			if err := writeSampleFile(output, lines, force); err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %d model-labelled items. Next: injectlabel label %s -o labels.parquet\n", bytes.Count(lines, []byte("\n")), output)
			return nil
		},
	}
	cmd.Flags().StringVar(&set, "set", "sample", "which set: sample or hostile")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE` instead of stdout")
	cmd.Flags().BoolVar(&force, "force", false, "replace a file that holds something else")
	return cmd
}

func writeSampleFile(path string, lines []byte, force bool) error {
	if extension := strings.ToLower(filepath.Ext(path)); slices.Contains([]string{".parquet", ".csv", ".tsv", ".xlsx", ".gz", ".zst"}, extension) {
		return cli.ExitUsage.Errorf("the sample is JSON Lines, not %s; name the file .jsonl", extension)
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 && !force {
		if old, err := os.ReadFile(path); err != nil || !bytes.Equal(old, datasets.Sample()) && !bytes.Equal(old, datasets.Hostile()) {
			return fmt.Errorf("%s holds something else; choose another name, or replace it with --force", path)
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, lines, 0o666)
}
