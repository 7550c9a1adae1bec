package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/injectdetx/injectlabel/cmd/internal/cli"
	"github.com/injectdetx/injectlabel/evals/review"
)

func newReviewExportCommand() *cobra.Command {
	var decisions, output string
	cmd := &cobra.Command{
		Use:   "export FILE [-o human.jsonl]",
		Short: "Write the human-checked sample, for eval --gold",
		Long: `Write the votes on the random sample, one a row, with their sampling weights, as
JSON Lines, or as CSV if the name ends in .csv. Planted errors, first batches that
did not pass and the queue are left out. The server may be running.`,
		Example: `  injectlabel review export labels.parquet -o human.jsonl
  injectlabel eval labels.parquet --gold human.jsonl`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			encode, known := reviewEncoders[strings.ToLower(filepath.Ext(output))]
			if !known {
				return cli.ExitUsage.Errorf("cannot write the sample as %s; end the name in .jsonl or .csv", output)
			}
			if reviewSameFile(args[0], output) || review.IsDecisions(output) {
				return cli.ExitUsage.Errorf("%s is an input; name a new file with -o", output)
			}
			votes, notes, err := review.Export(cmd.Context(), args[0], decisions)
			if err != nil {
				return err
			}
			for _, note := range notes {
				fmt.Fprintln(cmd.ErrOrStderr(), note)
			}
			content, err := encode(votes)
			if err != nil {
				return err
			}
			if output == "" || output == "-" {
				_, err := cmd.OutOrStdout().Write(content)
				return err
			}
			if err := os.WriteFile(output, content, 0o644); err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %d votes to %s. Score the labels with:\n  injectlabel eval %s --gold %s\n", len(votes), output, args[0], output)
			return nil
		},
	}
	reviewDecisionsFlag(cmd, &decisions)
	cmd.Flags().StringVarP(&output, "output", "o", "", "`FILE` to write (default: stdout)")
	return cmd
}

var reviewEncoders = map[string]func([]review.Vote) ([]byte, error){
	"": reviewJSONLines, ".jsonl": reviewJSONLines, ".ndjson": reviewJSONLines, ".json": reviewJSONLines, ".csv": reviewCSV,
}

func reviewJSONLines(votes []review.Vote) ([]byte, error) {
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false)
	for _, vote := range votes {
		if err := encoder.Encode(vote); err != nil {
			return nil, err
		}
	}
	return content.Bytes(), nil
}

func reviewCSV(votes []review.Vote) ([]byte, error) {
	rows := [][]string{{"id", "label", "spans", "reviewer", "adjudicated", "weight", "stratum", "blind", "item_hash", "suggested", "reason", "looks_fake"}}
	for _, v := range votes {
		// Defusing an id would keep eval from finding its row.
		if reviewCell(v.ID) != v.ID {
			return nil, fmt.Errorf("a spreadsheet would run the id %q as a formula; write a .jsonl file instead", v.ID)
		}
		spans, err := json.Marshal(v.Spans)
		if err != nil {
			return nil, err
		}
		rows = append(rows, []string{
			v.ID, string(v.Label), string(spans), v.Reviewer, strconv.FormatBool(v.Adjudicated), strconv.FormatFloat(v.Weight, 'g', -1, 64),
			v.Stratum, strconv.FormatBool(*v.Blind), v.ItemHash, string(v.Suggested), reviewCell(v.Reason), strconv.FormatBool(v.LooksFake),
		})
	}
	var content bytes.Buffer
	err := csv.NewWriter(&content).WriteAll(rows)
	return content.Bytes(), err
}

// reviewCell keeps a spreadsheet from running a text as a formula.
func reviewCell(text string) string {
	if _, err := strconv.ParseFloat(text, 64); err != nil && strings.IndexAny(text, "=+-@\t\r") == 0 {
		return "'" + text
	}
	return text
}
