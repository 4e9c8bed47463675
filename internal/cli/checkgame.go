package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/cli/checkgame"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const checkGameHelp = `

It needs no stores. With -f it runs a build that has wrap as the wrapper would, and shows the lines that
its patterns match. Connect when you are asked to, or give --client a command that joins {host}:{port}.

Otherwise it starts COMMAND as the process provider would, and plays the manager. So it does for a
game on the local API, which takes --api or a build with wrap.api.
Players must bring tickets to your game. Say how with one of:
  --protocol line    TCP, with the ticket as the first line
  --protocol query   a WebSocket to ws://HOST:PORT/?ticket=TICKET
  --protocol demo    a WebSocket whose first message is {"type":"join","ticket":"TICKET"}
  --client COMMAND   your own client, which stays while it is in the game and exits once it is disconnected
With neither, it prints each address and ticket, and waits for you to connect.

The exit code is 0 only if every step ran and passed.`

// gameFlags are those of check-game's flags that must be parsed before they are options.
type gameFlags struct {
	client, sdk string
	file, build string
	env, ports  []string
	api         bool
}

func (a *app) checkGame() *cobra.Command {
	o := checkgame.Options{Answers: a.stdin, Tell: func(text string) { a.note("%s", text) }}
	var f gameFlags
	var cmd *cobra.Command
	const short = "Run your game server through its life, and say what it gets wrong"
	cmd = a.command("check-game", short, func(ctx context.Context, args []string) error {
		o.Build.Command = args
		if len(args) == 0 {
			if err := a.applyFile(cmd, f, &o); err != nil {
				return err
			}
			return a.runCheck(ctx, o, len(stepsOf(o.Build)))
		}
		if err := f.apply(&o); err != nil {
			return err
		}
		return a.runCheck(ctx, o, len(checkgame.Steps()))
	})
	cmd.Use, cmd.Long = "check-game [flags] [-- COMMAND...]", cmd.Short+"."+checkGameHelp
	cmd.Example = "  worldtree check-game -f worlds.yaml\n" +
		"  worldtree check-game -- worldtree demo\n" +
		"  worldtree check-game --client './client {host}:{port} {ticket}' -- ./server --port {port.game}"
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch fromFile := cmd.Flags().Changed("file") || f.build != ""; {
		case fromFile && len(args) > 0:
			return usage("give -f or a command after --, not both")
		case !fromFile && (len(args) == 0 || args[0] == "" || cmd.ArgsLenAtDash() > 0):
			return usage("give the game server's command after --, as in `worldtree check-game -- ./server`, " +
				"or for a wrapped game -f worlds.yaml")
		}
		return nil
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.file, "file", "f", "worlds.yaml", "check a build of this file that has wrap")
	flags.StringVar(&f.build, "build", "", "that build's `name` (default the file's only one with wrap)")
	flags.StringVar(&o.Protocol, "protocol", "", "how a ticket reaches the game: line, query or demo")
	flags.StringVar(&f.client, "client", "",
		"a `command` that brings {ticket} to {host} and {port}; quotes group words, and no shell runs it")
	flags.StringSliceVar(&o.Only, "only", nil, "run only these `steps`, and those that they need")
	flags.StringArrayVar(&f.env, "env", nil, "a `KEY=value` for the game, as in a build's env; repeat it for more")
	flags.StringSliceVar(&f.ports, "port", nil, "the `names` of the build's ports other than game")
	flags.BoolVar(&f.api, "api", false, "run it under the wrapper, with the local API")
	flags.StringVar(&f.sdk, "sdk", "none", "the build's sdk: none or agones")
	flags.StringVar(&o.Zone, "zone", "main", "the zone that the game is told to be")
	flags.StringVar(&o.Map, "map", "Main", "the map that it is told to load")
	flags.DurationVar(&o.Timeout, "timeout", 10*time.Second, "how long the game has to react")
	flags.DurationVar(&o.StartTimeout, "start-timeout", time.Minute,
		"how long the game has to start, and a client or a person to connect")
	flags.DurationVar(&o.Drain, "drain", 30*time.Second, "how long the game has to save and say done")
	a.jsonFlag(cmd)
	return cmd
}

func (f gameFlags) apply(o *checkgame.Options) (err error) {
	if err := f.applyPlayers(o); err != nil {
		return err
	}
	if f.api {
		o.Build.Wrap = &providers.Wrap{API: true}
	}
	return f.applyBuild(o)
}

func stepsOf(b providers.Build) []string {
	if b.Unticketed() {
		return checkgame.WrappedSteps(b)
	}
	return checkgame.Steps()
}

// applyPlayers is for a game that takes tickets.
func (f gameFlags) applyPlayers(o *checkgame.Options) (err error) {
	if o.Client, err = splitWords(f.client); err != nil {
		return err
	}
	switch {
	case f.client != "" && o.Protocol != "":
		return usage("give --client or --protocol, not both")
	case f.client != "" && !strings.Contains(f.client, "{ticket}"):
		return usage("--client must have {ticket} in it, as in './client {host}:{port} {ticket}'")
	case o.Protocol != "" && checkgame.Protocols[o.Protocol] == nil:
		return usage("--protocol %q is unknown; use one of %s, or --client",
			o.Protocol, strings.Join(slices.Sorted(maps.Keys(checkgame.Protocols)), ", "))
	case f.sdk != "none" && f.sdk != providers.SDKAgones:
		return usage("--sdk %q is unknown; use none or agones", f.sdk)
	case o.Timeout <= 0 || o.StartTimeout <= 0:
		return usage("--timeout and --start-timeout must be above 0")
	case o.Drain < checkgame.MinDrain:
		return usage("--drain must be at least %s, since saves are answered slowly on purpose", checkgame.MinDrain)
	case f.client == "" && o.Protocol == "" && slices.Equal(o.Build.Command, []string{"worldtree", "demo"}):
		o.Protocol = wire.ClientDemo
	}
	return checkOnly(o.Only, checkgame.Steps())
}

func (f gameFlags) applyBuild(o *checkgame.Options) error {
	b := &o.Build
	b.SDK, b.Env, b.Ports = f.sdk, map[string]string{}, map[string]providers.Port{}
	for _, variable := range f.env {
		key, value, found := strings.Cut(variable, "=")
		if _, reserved := (wire.Assignment{}).Values()[key]; !found || key == "" || reserved {
			return usage("--env %q must be KEY=value, with a key that the manager does not set", key)
		}
		b.Env[key] = value
	}
	ports := map[string]int{}
	for _, name := range append(f.ports, "game") {
		b.Ports[name], ports[name] = checkgame.AnyPort, 0
	}
	for _, arg := range slices.Concat(b.Command, o.Client) {
		if strings.Contains(providers.ExpandPorts(arg, ports), "{port.") {
			return usage("%q names a port other than game; add its name with --port", arg)
		}
	}
	return nil
}

// splitWords splits at spaces outside quotes. A backslash is an ordinary character, as in a Windows path.
func splitWords(text string) (words []string, err error) {
	var word strings.Builder
	var quote rune
	begun := false
	for _, r := range text + " " {
		switch {
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote, begun = r, true
		case quote != 0 || !unicode.IsSpace(r):
			word.WriteRune(r)
			begun = true
		case begun:
			words, begun = append(words, word.String()), false
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, usage("--client has a %c that is not closed", quote)
	}
	return words, nil
}

func (a *app) runCheck(ctx context.Context, o checkgame.Options, steps int) error {
	// Neither a closed terminal nor a closed pipe may end this process before it has stopped the game.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	pipes := make(chan os.Signal, 1)
	signal.Notify(pipes, syscall.SIGPIPE)
	defer signal.Stop(pipes)

	var results []checkgame.Result
	count := map[checkgame.Outcome]int{}
	err := checkgame.Run(ctx, o, func(r checkgame.Result) {
		results = append(results, r)
		count[r.Outcome]++
		if !a.json {
			a.showResult(r)
		}
	})
	if err == nil && a.json {
		err = a.showJSON(results)
	}
	switch {
	case err != nil:
		return err
	case count[checkgame.Passed] < len(results):
		return fmt.Errorf("not every step passed: %d ok, %d failed, %d not run",
			count[checkgame.Passed], count[checkgame.Failed], count[checkgame.NotRun])
	case len(results) < steps:
		a.note("%d of %d steps passed, and --only left out the rest.", len(results), steps)
	default:
		a.note("All %d steps passed.", len(results))
	}
	return nil
}

func (a *app) showResult(r checkgame.Result) {
	defer func() {
		for _, m := range r.Matched {
			fmt.Fprintf(a.stdout, "%8s %s matched: %s\n", "", m.Pattern, plain(m.Line))
		}
	}()
	if r.Fault == nil {
		fmt.Fprintf(a.stdout, "%-8s %s: %s\n", r.Outcome, r.Step, plain(r.Detail))
		return
	}
	fmt.Fprintf(a.stdout, "%-8s %s\n", r.Outcome, r.Step)
	parts := [][2]string{
		{"Expected:", r.Expected}, {"Came:", r.Came}, {"Fix:", r.Remedy},
		{"See:", r.See}, {"Output:", r.Output},
	}
	for _, part := range parts {
		label := part[0]
		for line := range strings.Lines(part[1]) {
			fmt.Fprintf(a.stdout, "%8s %-9s %s\n", "", label, plain(strings.TrimSuffix(line, "\n")))
			label = ""
		}
	}
}
