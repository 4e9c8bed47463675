package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/cli/doctor"
	"github.com/worldtree/worldtree/internal/manager"
	"github.com/worldtree/worldtree/providers"
)

func (a *app) doctor() *cobra.Command {
	o := doctor.Options{OpenProvider: manager.Drivers(a.drivers).OpenProvider}
	const short = "Check what serve needs, and say how to fix what is wrong"
	cmd := a.command("doctor", short, func(ctx context.Context, _ []string) error {
		o.DatabaseURL, o.RedisURL = os.Getenv(envDatabase), os.Getenv(envRedis)
		o.Secret, o.URL = os.Getenv(envSecret), os.Getenv(envURL)
		findings := doctor.Examine(ctx, o)
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := a.showFindings(findings); err != nil {
			return err
		}
		faults := 0
		for _, f := range findings {
			if f.Level == providers.Fault {
				faults++
			}
		}
		if faults > 0 {
			return fmt.Errorf("%d of %d checks found a fault", faults, len(findings))
		}
		return nil
	})
	cmd.Long = cmd.Short + ".\n\nRun it where serve runs, with the same environment. " +
		"It migrates nothing and starts no game."
	cmd.Flags().StringVar(&o.Config, "config", "", "the worldtree.yaml that serve is given")
	cmd.Flags().StringVarP(&o.Worlds, "file", "f", "",
		"a worlds.yaml whose builds to check (default those in the database)")
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) showFindings(findings []providers.Finding) error {
	if a.json {
		return a.showJSON(findings)
	}
	var out strings.Builder
	for _, f := range findings {
		text := f.Subject + ": " + f.Detail
		if f.Remedy != "" {
			text += "\nFix: " + f.Remedy
		}
		level := string(f.Level)
		for line := range strings.SplitSeq(text, "\n") {
			fmt.Fprintf(&out, "%-8s %s\n", level, plain(line))
			level = ""
		}
	}
	_, err := fmt.Fprint(a.stdout, out.String())
	return err
}
