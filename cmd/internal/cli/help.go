package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var flagGroups = []struct {
	title string
	names []string
}{
	{"Model", []string{"model", "prompt", "guide", "temperature", "max-tokens", "context-tokens", "votes", "history-turns", "extra-body"}},
	{"Endpoint", []string{"base-url", "api-key-env", "header", "concurrency", "rpm", "tpm", "timeout", "patience", "no-truncation-check"}},
	{"Input", []string{"text-column", "id-column", "map", "channel-map", "limit", "shard", "skip-bad-rows", "input-format", "encoding", "separator", "sheet"}},
	{"Cost", []string{"price", "max-cost", "store", "retry-failed", "batch", "batch-lines", "batch-bytes", "batch-poll"}},
	{"Routing", []string{"high-threshold", "medium-threshold", "floor-threshold", "on-high", "on-medium", "rulebook"}},
}

// groupFlags makes help list a command's own flags first, and the shared ones by subject.
func groupFlags(root *cobra.Command) {
	cobra.AddTemplateFunc("groupedFlags", groupedFlags)
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), ".LocalFlags.FlagUsages", "groupedFlags .LocalFlags", 1))
}

func groupedFlags(flags *pflag.FlagSet) string {
	usages := func(belongs func(name string) bool) string {
		group := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags.VisitAll(func(flag *pflag.Flag) {
			if belongs(flag.Name) {
				group.AddFlag(flag)
			}
		})
		return group.FlagUsagesWrapped(110)
	}
	if flags.Lookup("base-url") == nil {
		return usages(func(string) bool { return true })
	}
	var shared strings.Builder
	var grouped []string
	for _, group := range flagGroups {
		grouped = append(grouped, group.names...)
		if text := usages(func(name string) bool { return slices.Contains(group.names, name) }); text != "" {
			fmt.Fprintf(&shared, "\n%s flags:\n%s", group.title, text)
		}
	}
	return usages(func(name string) bool { return !slices.Contains(grouped, name) }) + shared.String()
}
