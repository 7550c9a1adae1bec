// Command injectlabel labels prompt-injection datasets with an LLM and measures
// the labels against people's.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/injectdetx/injectlabel/cmd/internal/cli"
)

// verbs is filled by each verb's file.
var verbs []func() *cobra.Command

func main() {
	root := &cobra.Command{
		Use:   "injectlabel",
		Short: "Label prompt-injection datasets with an LLM",
		Long: `injectlabel labels texts as prompt injection (1), not (0) or undecidable (U)
under the InjectDetX guide, and measures the labels against people's.

Every flag can also be set by a variable (--base-url by INJECTLABEL_BASE_URL) or in a --config file.

` + cli.ExitCodesHelp,
		Example: `  injectlabel sample -o sample.jsonl
  injectlabel label sample.jsonl -o labels.parquet
  injectlabel eval labels.parquet --gold-column gold_label`,
	}
	for _, verb := range verbs {
		root.AddCommand(verb())
	}
	os.Exit(cli.Main(root))
}
