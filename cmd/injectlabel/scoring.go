package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/injectdetx/injectlabel/cmd/internal/cli"
	"github.com/injectdetx/injectlabel/datasets"
	"github.com/injectdetx/injectlabel/evals"
	"github.com/injectdetx/injectlabel/guide"
	"github.com/injectdetx/injectlabel/schema"
)

// scoringFlags are what eval and compare share: the gold, the items to score, and the form of the report.
type scoringFlags struct {
	gold           goldFlags
	options        evals.Options
	where, exclude []string
	html           string
	json, full     bool
}

func (f *scoringFlags) register(cmd *cobra.Command) {
	f.gold.register(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.options.By, "by", nil, "also give the figures for each value of these `COLUMNS`")
	flags.StringVar(&f.options.ClusterBy, "cluster-by", "", "`COLUMN` whose equal values mark related items, such as those of one template")
	flags.StringArrayVar(&f.where, "where", nil, "take only rows with `COLUMN[=VALUE,...]`; a column alone means any value; may be repeated")
	flags.StringArrayVar(&f.exclude, "exclude", nil, "leave out rows with `COLUMN[=VALUE,...]`; may be repeated")
	flags.BoolVar(&f.options.ExcludeExamples, "exclude-examples", false, "leave out gold items that repeat an example in the prompt")
	flags.BoolVar(&f.options.TwoClasses, "two-classes", false, "count a model's U as not 1, and leave gold U out")
	flags.IntVar(&f.options.MaxListed, "max-listed", 500, "list at most `N` disagreements")
	flags.BoolVar(&f.full, "full", false, "print every row of every table")
	flags.BoolVar(&f.json, "json", false, "print the figures as JSON")
	flags.StringVar(&f.html, "html", "", "also write a self-contained report to `FILE`")
}

// check returns the options, once sure that the report would overwrite none of inputs.
func (f *scoringFlags) check(inputs ...string) (evals.Options, error) {
	if f.options.MaxListed < 1 {
		return f.options, cli.ExitUsage.Errorf("--max-listed must be at least 1")
	}
	if f.html == "-" && f.json {
		return f.options, cli.ExitUsage.Errorf("--html - and --json would both write to standard output; give --html a file")
	}
	target, _ := os.Stat(f.html) // nil is the same as no file
	for _, input := range append([]string{f.gold.file}, inputs...) {
		if info, _ := os.Stat(input); os.SameFile(target, info) || input == f.html && strings.Contains(input, "://") {
			return f.options, cli.ExitUsage.Errorf("--html would overwrite the input %s; name another file", input)
		}
	}
	if strings.HasSuffix(strings.ToLower(f.html), ".parquet") {
		return f.options, cli.ExitUsage.Errorf("--html takes the report's name, such as report.html, but was given %s", f.html)
	}
	f.options.Where, f.options.Exclude = scoringConditions(f.where), scoringConditions(f.exclude)
	_, err := f.gold.labelMap()
	return f.options, err
}

func scoringConditions(written []string) (conditions []evals.Condition) {
	for _, text := range written {
		column, values, hasValues := strings.Cut(text, "=")
		condition := evals.Condition{Column: column}
		if hasValues {
			// The whole may be one value that has a comma.
			condition.Values = append(strings.Split(values, ","), values)
		}
		conditions = append(conditions, condition)
	}
	return conditions
}

func (f *scoringFlags) goldName() string {
	if f.gold.file == "" && f.gold.column != "" {
		return "the column " + f.gold.column
	}
	return f.gold.file
}

func scoringError(err error) error {
	if errors.Is(err, evals.ErrUnknownColumn) {
		return cli.ExitUsage.Errorf("%w", err)
	}
	return err
}

type scoringReport interface {
	WriteText(w io.Writer, full bool) error
	WriteHTML(w io.Writer) error
}

func (f *scoringFlags) print(cmd *cobra.Command, figures scoringReport, warnings []string) (err error) {
	switch {
	case f.html == "-":
		err = figures.WriteHTML(cmd.OutOrStdout())
	case f.json:
		err = cli.WriteJSON(cmd.OutOrStdout(), figures)
	default:
		err = figures.WriteText(cmd.OutOrStdout(), f.full)
	}
	for _, warning := range warnings {
		fmt.Fprintf(cmd.ErrOrStderr(), "Warning: %s.\n", schema.Printable(warning))
	}
	if err != nil || f.html == "" || f.html == "-" {
		return err
	}
	var page bytes.Buffer
	if err := figures.WriteHTML(&page); err != nil {
		return err
	}
	if err := datasets.WriteFile(cmd.Context(), f.html, page.Bytes()); err != nil {
		return fmt.Errorf("--html: %w", err)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s.\n", schema.Printable(f.html))
	return nil
}

// scoredRecords skips the raw replies, which are a large part of a file and are never scored.
func scoredRecords(ctx context.Context, labels *datasets.Labels) iter.Seq2[schema.Record, error] {
	var names []string
	for _, column := range datasets.FileColumns(labels.Meta().Columns) {
		if !slices.Contains([]string{"raw_reply", "error", "tool_definitions", "votes"}, column.Name) {
			names = append(names, column.Name)
		}
	}
	return func(yield func(schema.Record, error) bool) {
		for record, err := range labels.Scan(names...) {
			if err == nil {
				err = ctx.Err()
			}
			if !yield(record, err) || err != nil {
				return
			}
		}
	}
}

// addPromptTexts adds the examples of the guides, and the templates, that a file's footer holds.
func addPromptTexts(cmd *cobra.Command, options *evals.Options, meta schema.Meta) {
	for _, template := range meta.Templates {
		options.Templates = append(options.Templates, template)
	}
	for _, markdown := range meta.Guides {
		parsed, err := guide.Parse(markdown)
		if err != nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "Warning: a guide in the file's footer cannot be read, so gold is not checked against its examples.")
			continue
		}
		for _, example := range parsed.Examples() {
			options.Examples = append(options.Examples, example.Item.Text)
		}
	}
}

// describeReviewer names the model, prompt and guide behind a file, and states that guide's rules.
func describeReviewer(meta schema.Meta) (description string, rules map[string]string) {
	description, rules = cmp.Or(meta.Model, "unknown model"), map[string]string{}
	if meta.PromptName != "" && meta.PromptName != schema.ByBuiltin {
		description += ", prompt " + meta.PromptName
	}
	if parsed, err := guide.Parse(meta.Guides[meta.GuideHash]); err == nil {
		description += ", guide " + parsed.Version()
		for _, id := range parsed.Vocabulary().Rules {
			rules[id], _ = parsed.Rule(id)
		}
	}
	return description, rules
}
