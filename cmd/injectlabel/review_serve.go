package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/injectdetx/injectlabel/cmd/internal/cli"
	"github.com/injectdetx/injectlabel/evals/review"
	"github.com/injectdetx/injectlabel/pipeline/screen"
)

// The port is fixed by default, so that links and open pages outlast a restart.
const reviewDefaultAddress = "127.0.0.1:8341"

var reviewDesignFlags = []string{"sample", "seed", "by-channel", "blind", "overlap", "plants", "batch"}

func newReviewServeCommand() *cobra.Command {
	options, design := review.Options{Decode: screen.Decodings}, review.DefaultDesign()
	var address string
	var dryRun, asJSON bool
	cmd := &cobra.Command{
		Use:   "serve FILE",
		Short: "Serve the review page",
		Long: `Serve the page on which people check a random sample of a labels file, and decide
the rows that need review. It prints a secret link for the owner and for each reviewer.

Every decision is on disk before the page moves on. Run the same command to carry
on: the links stay the same. The sample's flags can be changed until its first vote.`,
		Example: `  injectlabel review serve labels.parquet
  injectlabel review serve labels.parquet --sample 500 --by-channel --dry-run
  injectlabel review serve labels.parquet --reviewer first,second,third
  injectlabel review serve labels.parquet --sample 0     # only the queue`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.ContainsFunc(reviewDesignFlags, cmd.Flags().Changed) {
				options.Design = &design
			}
			if err := design.Check(); err != nil {
				return cli.ExitUsage.Errorf("%w", err)
			}
			if dryRun {
				summary, err := review.Preview(cmd.Context(), args[0], options.Design)
				fmt.Fprint(cmd.OutOrStdout(), summary)
				return err
			}
			options.Reviewers = reviewNames(options.Reviewers)
			return reviewServe(cmd, args[0], address, options, asJSON)
		},
	}
	flags := cmd.Flags()
	flags.SetNormalizeFunc(reviewFlagName)
	flags.StringVar(&address, "addr", reviewDefaultAddress, "`HOST:PORT` to listen on")
	flags.StringSliceVar(&options.Hosts, "allow-host", nil, "a `NAME` by which browsers reach this machine, besides its addresses")
	flags.StringSliceVar(&options.Reviewers, "reviewer", nil, "reviewers' `NAMES`, or their number (default 2)")
	reviewDecisionsFlag(cmd, &options.Decisions)
	flags.IntVar(&design.Size, "sample", design.Size, "`N` items in the random sample; 0 for the queue alone")
	flags.Uint64Var(&design.Seed, "seed", design.Seed, "the same `SEED` draws the same sample")
	flags.BoolVar(&design.ByChannel, "by-channel", false, "stratify by channel as well as by label")
	flags.Float64Var(&design.Blind, "blind", design.Blind, "`SHARE` of items with no suggestion; each goes to two reviewers")
	flags.Float64Var(&design.Overlap, "overlap", design.Overlap, "`SHARE` of the other items that go to two reviewers")
	flags.Float64Var(&design.Plants, "plants", design.Plants, "`SHARE` of suggestions that are wrong on purpose; 0 lifts the gate")
	flags.IntVar(&design.Batch, "batch", design.Batch, "`N` items in a reviewer's first batch, plants included")
	flags.BoolVar(&dryRun, "dry-run", false, "describe the sample and the intervals to expect, and stop")
	flags.BoolVar(&asJSON, "json", false, "print the links as JSON")
	return cmd
}

func reviewFlagName(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	switch name {
	case "reviewers":
		return "reviewer"
	case "size", "sample-size":
		return "sample"
	}
	return pflag.NormalizedName(name)
}

// reviewNames turns a lone number into that many names.
func reviewNames(given []string) []string {
	if len(given) != 1 {
		return given
	}
	n, err := strconv.Atoi(given[0])
	if err != nil || n < 1 || n > 100 {
		return given
	}
	var names []string
	for i := range n {
		names = append(names, fmt.Sprint("reviewer-", i+1))
	}
	return names
}

func reviewServe(cmd *cobra.Command, labels, address string, options review.Options, asJSON bool) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return cli.ExitUsage.Errorf("--addr takes HOST:PORT, such as %s: %w", reviewDefaultAddress, err)
	}
	named := slices.Clone(options.Hosts)
	options.Hosts = append(options.Hosts, host)
	page, err := review.Open(cmd.Context(), labels, options)
	if err != nil {
		return err
	}
	defer page.Close()
	listener, err := net.Listen("tcp", address)
	if err != nil && !cmd.Flags().Changed("addr") {
		listener, err = net.Listen("tcp", net.JoinHostPort(host, "0"))
	}
	if err != nil {
		return fmt.Errorf("%w; choose another address with --addr", err)
	}
	defer listener.Close()

	bound := listener.Addr().(*net.TCPAddr)
	fmt.Fprintf(cmd.ErrOrStderr(), "%s\nGive each person their own link, and keep it secret. Ctrl+C stops the server and loses nothing.\n", page.Summary())
	if !bound.IP.IsLoopback() {
		fmt.Fprintln(cmd.ErrOrStderr(), "Other machines can connect, over plain HTTP: on a network you do not trust, use an SSH tunnel or a TLS proxy.")
	}
	if err := reviewPrintLinks(cmd.OutOrStdout(), reviewBaseURL(bound, named), page.Links(), asJSON); err != nil {
		return err
	}
	return reviewServeUntilDone(cmd.Context(), listener, page)
}

func reviewBaseURL(bound *net.TCPAddr, named []string) string {
	host := bound.IP.String()
	if bound.IP.IsUnspecified() {
		host = append(named, "127.0.0.1")[0]
		if bare, _, err := net.SplitHostPort(host); err == nil {
			host = bare
		}
	}
	return "http://" + net.JoinHostPort(host, strconv.Itoa(bound.Port))
}

func reviewPrintLinks(w io.Writer, base string, links []review.Link, asJSON bool) error {
	urls, width := map[string]string{}, 10
	for _, link := range links {
		urls[link.Name], width = base+link.Path, max(width, len(link.Name))
	}
	if asJSON {
		return cli.WriteJSON(w, urls)
	}
	for _, link := range links {
		if _, err := fmt.Fprintf(w, "%-*s %s\n", width, link.Name, urls[link.Name]); err != nil {
			return err
		}
	}
	return nil
}

func reviewServeUntilDone(ctx context.Context, listener net.Listener, page http.Handler) error {
	server := &http.Server{Handler: page, ReadHeaderTimeout: 10 * time.Second}
	// Nothing in flight needs finishing: a page resends a move until it is answered.
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
