package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/injectdetx/injectlabel/schema"
)

// Version is set by the linker in a release build.
var Version = "dev"

// Main runs root and returns the process's exit code. The first interrupt
// cancels the command's context; the second quits at once.
func Main(root *cobra.Command) int {
	ctx, stop := interruptible(root.ErrOrStderr())
	defer stop()

	root.Version, root.SilenceUsage, root.SilenceErrors = Version, true, true
	root.PersistentFlags().String("config", "", "YAML `FILE` of default flag values and named models")
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := errors.Join(applyDefaults(cmd), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
			return err
		}
		started = true
		return nil
	}
	rejectUnknownSubcommands(root)
	groupFlags(root)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	// Errors may quote an item or a provider, so they get no control codes through.
	lines := strings.Split(err.Error(), "\n")
	for i, line := range lines {
		lines[i] = schema.Printable(strings.ReplaceAll(line, "\t", "  "))
	}
	fmt.Fprintf(root.ErrOrStderr(), "%s: %s\n", root.Name(), strings.Join(lines, "\n"))
	if !started {
		fmt.Fprintf(root.ErrOrStderr(), "See '%s --help'.\n", cmd.CommandPath())
		return int(ExitUsage)
	}
	return int(exitCodeOf(err))
}

// rejectUnknownSubcommands is needed because cobra answers a mistyped
// subcommand of a group with help and exit code 0.
func rejectUnknownSubcommands(parent *cobra.Command) {
	for _, group := range parent.Commands() {
		if group.HasSubCommands() && !group.Runnable() {
			group.Args = cobra.NoArgs
			group.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
}

func interruptible(stderr io.Writer) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		fmt.Fprintln(stderr, "\nFinishing what is in flight. Interrupt again to quit now.")
		<-signals
		os.Exit(int(ExitInterrupted))
	}()
	return ctx, func() { signal.Stop(signals); cancel() }
}
