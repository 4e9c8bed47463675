package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/demo/bots"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (a *app) bots() *cobra.Command {
	o := bots.Options{
		OnWait: a.noteWait, OnProgress: a.noteBots,
		OnStranger: func(why string) {
			a.note("This game is not the demo (%s), so the bots only hold seats and give them up.", why)
		},
	}
	const short = "Play a world with many clients, and measure it"
	cmd := a.command("bots PROXY", short, func(ctx context.Context, args []string) (err error) {
		if o.Bots < 1 || o.Bots > bots.MaxBots {
			return usage("-n must be from 1 to %d", bots.MaxBots)
		}
		if o.Duration <= 0 {
			return usage("--duration must be above 0, such as 1m")
		}
		if o.QuickPlay == "" {
			o.Proxy = args[0]
		}
		if o.Client, err = a.anonymous(); err != nil {
			return err
		}
		tokens, err := a.findSigner(ctx, o.Client)
		switch {
		case err != nil:
			return err
		case tokens != nil:
			o.Token = botTokens(tokens, o.Duration)
		case os.Getenv(envSecret) != "":
			a.note("The bots play as guests. %s", withheldNote)
		}
		report, err := bots.Run(ctx, o)
		switch code := client.CodeOf(err); {
		case code == wire.PasswordRequired:
			return fmt.Errorf("%w\nGive it with --password", err)
		case code == wire.Unauthenticated && o.Token != nil:
			return fmt.Errorf("the manager refuses tokens made from %s; "+
				"set it to the manager's secret, or unset it to play as guests", envSecret)
		case err != nil:
			return err
		}
		return errors.Join(a.show(report, botTables(report)...), a.judge(report))
	})
	withProxy := cmd.Args
	cmd.Use, cmd.Args = "bots [PROXY]", func(cmd *cobra.Command, args []string) error {
		if o.QuickPlay == "" {
			return withProxy(cmd, args)
		}
		if len(args) > 0 || o.Password != "" {
			return usage("--quickplay picks open worlds by itself; leave out PROXY and --password")
		}
		return nil
	}
	cmd.Long = cmd.Short + ".\n\n" +
		"Each bot joins, walks, counts, travels, now and then drops and resumes, and leaves. It fails if a bot's\n" +
		"counter is lost or goes back. In a game other than the demo, the bots only hold seats and give them up.\n" +
		"They are guests, unless WORLDTREE_SECRET is set. Their saves stay in the world."
	cmd.Example = "  worldtree bots main -n 500 --duration 1m\n  worldtree bots --quickplay arena -n 300"
	a.urlFlag(cmd)
	a.jsonFlag(cmd)
	flags := cmd.Flags()
	flags.IntVarP(&o.Bots, "bots", "n", 10, "how many play")
	flags.DurationVar(&o.Duration, "duration", time.Minute, "how long they play")
	flags.StringVar(&o.Password, "password", "", "the world's password")
	flags.StringVar(&o.QuickPlay, "quickplay", "",
		"quick-play this `profile`, from each region in turn, in place of PROXY")
	flags.Uint64Var(&o.Seed, "seed", 1, "what their choices are drawn from")
	return cmd
}

func botTokens(tokens *auth.Tokens, duration time.Duration) func(int) (string, error) {
	run := rand.Text()[:8] // so that two runs do not evict each other
	return func(bot int) (string, error) {
		return tokens.Mint(auth.Player, fmt.Sprintf("bot-%s-%d", run, bot), duration+time.Hour)
	}
}

func (a *app) noteBots(r bots.Report) {
	a.note("%4.0fs  %d of %d in  %d joins  %d travels  %d errors  %d wrong counters",
		r.Seconds, r.Playing, r.Bots, r.Of(bots.Join).Count, r.Of(bots.Travel).Count, r.Errors(), r.WrongCounters)
}

func botTables(r bots.Report) []table {
	times := table{{"OPERATION", "COUNT", "P50", "P99", "MAX", "ERRORS"}}
	causes := table{{"FAILED", "TIMES", "ERROR"}}
	for _, s := range r.Operations {
		ms := func(v float64) string { return joinLabels(label{s.Count > 0, fmt.Sprintf("%.1f ms", v)}) }
		times = append(times, []string{
			string(s.Op), strconv.Itoa(s.Count), ms(s.P50), ms(s.P99), ms(s.Max), strconv.Itoa(s.Errors),
		})
		for _, cause := range slices.Sorted(maps.Keys(s.Causes)) {
			causes = append(causes, []string{string(s.Op), strconv.Itoa(s.Causes[cause]), cause})
		}
	}
	faults := table{{"PLAYER", "AFTER", "ON", "COUNTED", "FOUND"}}
	for _, f := range r.Faults {
		faults = append(faults, []string{f.Player, string(f.Op), f.Channel, fmt.Sprint(f.Want), fmt.Sprint(f.Got)})
	}
	tables := []table{times, causes, faults, landingTable(r.QuickPlay)}
	return slices.DeleteFunc(tables, func(t table) bool { return len(t) == 1 })
}

func landingTable(l *bots.Landings) table {
	t := table{{"QUICK PLAY", "COUNT"}}
	if l == nil {
		return t
	}
	t = append(t, []string{"landed in their nearest region", fmt.Sprintf("%d of %d", l.Nearest, l.Seated)})
	for _, region := range slices.Sorted(maps.Keys(l.Regions)) {
		t = append(t, []string{"landed in " + cmp.Or(region, "no region"), strconv.Itoa(l.Regions[region])})
	}
	return append(t,
		[]string{"seated again after losing their game", fmt.Sprintf("%d of %d", l.Reseated, l.Lost)},
		[]string{"counters that a lost game had not saved", strconv.Itoa(l.Unsaved)})
}

func (a *app) judge(r bots.Report) error {
	switch {
	case r.WrongCounters > 0:
		return fmt.Errorf("a counter was lost, went back or ran ahead %d times", r.WrongCounters)
	case r.Of(bots.Join).Count == 0, !r.JoinsOnly && r.Of(bots.Enter).Count == 0:
		return errors.New("no bot got in")
	case r.QuickPlay != nil && r.QuickPlay.Unsaved > 0:
		a.note("No counter went back, but for the last counts of games that were lost.")
	case !r.JoinsOnly:
		a.note("No counter was lost or went back.")
	}
	return nil
}
