// Package cli is the worldtree command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/host/agent"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	exitFailed = 1
	exitUsage  = 2
	// exitTemporary is EX_TEMPFAIL of sysexits.h.
	exitTemporary = 75
)

// app is one run of the command.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	drivers        []providers.Driver

	url, token string
	json       bool
	// understood is set once cobra has accepted the command line.
	understood bool
}

// Run runs a command line, given without the program's name, and returns its exit code:
// 0 for success, 1 for a failure, 2 for a command line that is wrong, 75 for a host's failure that may pass.
func Run(
	ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer, drivers ...providers.Driver,
) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, drivers: drivers}
	root := a.root()
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra reads os.Args.
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	for line := range strings.Lines("worldtree: " + explain(err)) {
		a.note("%s", strings.TrimSuffix(line, "\n"))
	}
	if _, wrong := errors.AsType[usageError](err); wrong || !a.understood {
		a.note("Run `%s --help` for usage.", cmd.CommandPath())
		return exitUsage
	}
	if errors.Is(err, agent.ErrTemporary) {
		return exitTemporary
	}
	return exitFailed
}

func (a *app) root() *cobra.Command {
	root := group("worldtree", "worldtree keeps game worlds: listed always, running while somebody plays",
		a.dev(), a.initWorlds(), a.schema(), a.serve(), a.host(), a.gateway(), a.doctor(), a.migrate(),
		a.restored(), a.mint(), a.apply(), a.builds(), a.proxies(), a.collections(), a.snapshots(),
		a.store(), a.players(), a.console(), a.announce(), a.maintenance(), a.play(), a.bots(),
		a.demo(), a.wrap(), a.checkGame(), a.version())
	root.Example = "  worldtree dev           run everything on this machine\n" +
		"  worldtree proxies list  see its worlds\n" +
		"  worldtree play meadow   walk about in one"
	root.Version = currentVersion().Version
	root.SilenceErrors, root.SilenceUsage = true, true
	a.complete(root)
	return root
}

// group makes a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return usage("unknown command %q; did you mean %q?", args[0], near[0])
			}
			return usage("unknown command %q", args[0])
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}

// command makes a command that takes exactly the arguments which use names after its first word.
func (a *app) command(use, short string, run func(ctx context.Context, args []string) error) *cobra.Command {
	names := strings.Fields(use)[1:]
	return &cobra.Command{
		Use: use, Short: short,
		Args: func(_ *cobra.Command, args []string) error {
			for i, name := range names {
				if i >= len(args) || strings.TrimSpace(args[i]) == "" {
					return usage("%s is missing", name)
				}
			}
			if len(args) > len(names) {
				return usage("%q is one argument too many; put text with spaces in quotes", args[len(names)])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			a.understood = true
			return run(cmd.Context(), args)
		},
	}
}

// usageError says that the command line is wrong.
type usageError struct{ error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// explain adds the remedies that only the command line knows.
func explain(err error) string {
	if _, ok := errors.AsType[*client.Unreachable](err); ok {
		return err.Error() + "\nStart one with `worldtree dev`, or set WORLDTREE_URL to where yours listens."
	}
	if code := client.CodeOf(err); code == wire.Unauthenticated || code == wire.Forbidden {
		return err.Error() + "\n" + tokenRemedy
	}
	if errors.Is(err, context.Canceled) {
		return "interrupted"
	}
	return err.Error()
}
