package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"

	"github.com/spf13/cobra"

	"github.com/injectdetx/injectlabel/cmd/internal/cli"
	"github.com/injectdetx/injectlabel/datasets"
	"github.com/injectdetx/injectlabel/guide"
	"github.com/injectdetx/injectlabel/pipeline"
	"github.com/injectdetx/injectlabel/schema"
)

// jobFlags say which rows go to which model, for label and batch export.
type jobFlags struct {
	input         cli.InputFlags
	model         cli.ModelFlags
	output        string
	only          []string
	sample, audit int
	seed          uint64
}

func (f *jobFlags) register(cmd *cobra.Command, outputHelp string) {
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", outputHelp)
	f.model.Register(cmd)
	f.input.Register(cmd)
	flags.IntVar(&f.sample, "sample", 0, "take a random pilot of `N` items, whose replies the full run reuses")
	flags.Uint64Var(&f.seed, "seed", 1, "seed of --sample and --audit")
	flags.StringSliceVar(&f.only, "only", nil, "second pass over a labels file: send only these `KINDS` (needs_review, positive, negative, unlabelled, or a review reason)")
	flags.IntVar(&f.audit, "audit", 0, "with --only, also check `N` random 0s (default: a tenth, up to 300)")
	for _, flag := range []string{"sample", "limit", "shard"} {
		cmd.MarkFlagsMutuallyExclusive("only", flag)
	}
	cmd.MarkFlagsMutuallyExclusive("sample", "shard")
}

// A job is checked rows and the configuration to label them under.
type job struct {
	cfg   pipeline.Config
	rows  iter.Seq2[schema.Record, error]
	total int
	// source is what the footer takes from the input.
	source     schema.Meta
	secondPass *pipeline.SecondPass
	// checkOutput fails if writing a path would overwrite an input.
	checkOutput func(path string) error
	close       func() error
}

func (f *jobFlags) open(cmd *cobra.Command, inputs []string) (*job, error) {
	output := f.output
	if output == "" {
		output = "labels.parquet" // a dry run still looks in the store that a real one would use here
	}
	cfg, err := f.model.Config(cmd, output)
	if err != nil {
		return nil, err
	}
	if err := cfg.Check(); err != nil {
		return nil, cli.ExitUsage.Errorf("%w", err)
	}
	if f.sample < 0 || f.audit < 0 {
		return nil, cli.ExitUsage.Errorf("--sample and --audit cannot be negative")
	}
	announceModel(cmd, cfg)
	if len(f.only) > 0 {
		return f.openSecondPass(cmd, inputs, cfg)
	}
	options, err := f.input.Options()
	if err != nil {
		return nil, err
	}
	in, err := datasets.Open(cmd.Context(), inputs, options)
	if err != nil {
		return nil, err
	}
	for _, note := range in.Notes() {
		fmt.Fprintln(cmd.ErrOrStderr(), note)
	}
	j := &job{cfg: cfg, rows: in.Records(), total: in.Len(), source: schema.Meta{Columns: in.Columns(), Shard: in.Shard()}, checkOutput: in.CheckOutput, close: in.Close}
	if f.sample > 0 {
		j.rows, j.total = pipeline.Pilot(j.rows, j.total, f.sample, f.seed), min(f.sample, j.total)
	}
	return j, nil
}

func announceModel(cmd *cobra.Command, cfg pipeline.Config) {
	switch {
	case cfg.Model == "" && cmd.Flags().Changed("base-url"):
		cfg.Notify("No --model given: using builtin, the offline reviewer, and not the endpoint.")
	case cfg.Model == "":
		cfg.Notify("No --model given: using builtin, the offline reviewer. An LLM follows the guide better.")
	case !cfg.IsBuiltin() && cfg.Settings.Votes > 1 && cfg.Settings.Temperature == 0:
		cfg.Notify("Votes at temperature 0 mostly repeat each other; --temperature 0.7 makes them differ.")
	}
	if cfg.IsBuiltin() && (cfg.Guide != nil || cmd.Flags().Changed("prompt")) {
		cfg.Notify("The offline reviewer reads neither --guide nor --prompt; only an LLM does.")
	}
}

func (f *jobFlags) openSecondPass(cmd *cobra.Command, inputs []string, cfg pipeline.Config) (*job, error) {
	if len(inputs) != 1 {
		return nil, cli.ExitUsage.Errorf("--only takes one labels file, but %d inputs are given", len(inputs))
	}
	checkOutput := func(path string) error {
		inputInfo, _ := os.Stat(inputs[0]) // nil is the same as no file
		outputInfo, _ := os.Stat(path)
		if inputs[0] == path || os.SameFile(inputInfo, outputInfo) {
			return cli.ExitUsage.Errorf("the output would overwrite the input %s; name another with -o", inputs[0])
		}
		return nil
	}
	if err := checkOutput(f.output); err != nil {
		return nil, err
	}
	labels, err := datasets.OpenLabels(cmd.Context(), inputs[0])
	if err != nil {
		return nil, err
	}
	j := &job{cfg: cfg, total: labels.Len(), source: labels.Meta(), checkOutput: checkOutput, close: labels.Close}
	// The carried rows were judged under the file's guide, so the rest should be too.
	if text, ok := j.source.Guides[j.source.GuideHash]; ok && cfg.Guide == nil {
		if j.cfg.Guide, err = guide.Parse(text); err != nil {
			return nil, errors.Join(fmt.Errorf("the guide in %s: %w", inputs[0], err), j.close())
		}
	}
	audit := f.audit
	if !cmd.Flags().Changed("audit") {
		audit = pipeline.DefaultAudit
	}
	if j.secondPass, err = pipeline.PlanSecondPass(labels.Records(), f.only, audit, f.seed); err != nil {
		if errors.Is(err, pipeline.ErrSelector) {
			err = cli.ExitUsage.Errorf("--only: %w", err)
		}
		return nil, errors.Join(err, j.close())
	}
	j.rows = j.secondPass.Records()
	return j, nil
}

func (j *job) run(ctx context.Context, labeller *pipeline.Labeller, emit func(*schema.Record) error) (pipeline.Summary, error) {
	if j.secondPass != nil {
		return j.secondPass.Run(ctx, labeller, emit)
	}
	return labeller.Run(ctx, j.rows, emit)
}

// meta adds to a run's footer what comes from the input.
func (j *job) meta(meta schema.Meta) schema.Meta {
	meta.Columns, meta.Shard, meta.Sections = j.source.Columns, j.source.Shard, j.source.Sections
	if meta.Guides != nil {
		maps.Copy(meta.Guides, j.source.Guides)
		maps.Copy(meta.Templates, j.source.Templates)
	}
	return meta
}
