package view

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/injectdetx/injectlabel/cmd/internal/cli"
	"github.com/injectdetx/injectlabel/pipeline"
	"github.com/injectdetx/injectlabel/schema"
)

// Detail prints a whole row, then every attempt on its item that the store holds.
func Detail(ctx context.Context, w io.Writer, r *schema.Record, meta schema.Meta, store string) error {
	sheet := cli.NewSheet(w)
	sheet.Field("id", r.ID)
	cli.PrintRecord(w, r)
	for i, value := range r.Source {
		sheet.Field("source_"+meta.Columns[i].Name, Text(value))
	}
	sheet.Field("item hash", r.ItemHash)
	sheet.Field("guide hash", r.GuideHash)
	if r.PromptHash != "" && r.PromptHash == meta.PromptHash {
		sheet.Field("prompt", meta.PromptName)
	}
	sheet.Field("prompt hash", r.PromptHash)
	if r.Attempts > 0 {
		sheet.Field("attempts", fmt.Sprint(r.Attempts))
		sheet.Field("tokens", tokens(r.InputTokens, r.CachedTokens, r.OutputTokens))
	}
	if r.CostUSD != nil {
		sheet.Field("cost", fmt.Sprintf("$%.6f", *r.CostUSD))
	}
	sheet.Field("raw reply", r.RawReply)

	attempts, err := pipeline.Audit(ctx, store, r.ItemHash)
	switch {
	case len(attempts) == 0 && r.LabelledBy == schema.ByBuiltin:
		sheet.Field("audit trail", "none: the built-in reviewer makes no request")
	case errors.Is(err, fs.ErrNotExist):
		sheet.Field("audit trail", "there is no store at "+store+"; name it with --store")
	case err != nil:
		return fmt.Errorf("read the audit trail: %w", err)
	case len(attempts) == 0:
		sheet.Field("audit trail", store+" has no request for this item")
	}
	for i, attempt := range attempts {
		fmt.Fprintf(w, "\n%s\n", sheet.Bold(fmt.Sprintf("Audit trail: attempt %d of %d", i+1, len(attempts))))
		printAttempt(sheet, attempt)
	}
	return nil
}

func printAttempt(sheet cli.Sheet, a pipeline.Attempt) {
	sheet.Field("at", a.At.UTC().Format(time.RFC3339))
	sheet.Field("model", a.Model)
	sheet.Field("settings", a.Settings)
	sheet.Field("dialect", a.Dialect)
	sheet.Field("token cap", fmt.Sprint(a.MaxTokens))
	if a.Batched {
		sheet.Field("sent", "in a batch")
	}
	sheet.Field("retry because", a.Fault)
	sheet.Field("outcome", a.Outcome)
	sheet.Field("detail", a.Detail)
	sheet.Field("tokens", tokens(a.InputTokens, a.CachedTokens, a.OutputTokens))
	sheet.Field("reply", a.Reply)
}

func tokens(input, cached, output int) string {
	return fmt.Sprintf("%s in (%s cached), %s out", cli.Count(input), cli.Count(cached), cli.Count(output))
}
