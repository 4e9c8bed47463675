package cli

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const rolloutPoll = time.Second

func (a *app) builds() *cobra.Command {
	return group("builds", "See how far builds are rolled out", a.listBuilds(), a.showBuild())
}

func (a *app) listBuilds() *cobra.Command {
	var limit uint
	cmd := a.remote("list", "List the builds", func(ctx context.Context, c *client.Client, _ []string) error {
		return showList(a, c.Builds(ctx), limit, "builds", buildRows)
	})
	limitFlag(cmd, &limit)
	return cmd
}

func (a *app) showBuild() *cobra.Command {
	var wait bool
	const short = "Show a build, with what runs of each revision"
	cmd := a.remote("show BUILD", short, func(ctx context.Context, c *client.Client, args []string) error {
		b, err := c.Build(ctx, args[0])
		if err == nil && wait {
			b, err = a.awaitRollout(ctx, c, b)
		}
		if err != nil {
			return err
		}
		if err := a.show(b, buildFacts(b), revisionRows(b)); err != nil {
			return err
		}
		if wait && b.State == wire.BuildStalled {
			return fmt.Errorf("revision %d does not start, so revision %d is serving: %s\n"+
				"Fix the build and apply the file again", b.Revision, b.ServingRevision, b.Failure)
		}
		if wait && !b.Proven {
			a.note("No instance of revision %d has run yet; the next world to wake will try it.", b.Revision)
		}
		return nil
	})
	cmd.Flags().BoolVar(&wait, "wait", false, "follow the rollout until it is over, and fail if it stalls")
	return cmd
}

func (a *app) awaitRollout(ctx context.Context, c *client.Client, b wire.Build) (_ wire.Build, err error) {
	for said := ""; err == nil && b.State == wire.BuildRolling; b, err = c.Build(ctx, b.Name) {
		serving, old := splitRevisions(b)
		news := fmt.Sprintf("Revision %d: %d instances, %d players. Still to go: %d instances, %d players.",
			b.ServingRevision, serving.Instances, serving.Players, old.Instances, old.Players)
		if b.Failure != "" {
			news += " A start failed: " + b.Failure
		}
		if news != said {
			said = news
			a.note("%s", news)
		}
		select {
		case <-ctx.Done():
			return b, ctx.Err()
		case <-time.After(rolloutPoll):
		}
	}
	return b, err
}

// splitRevisions returns the serving revision's counts, and the sums of the others'.
func splitRevisions(b wire.Build) (serving, old wire.Revision) {
	for _, r := range b.Revisions {
		if r.Serving {
			serving = r
		} else {
			old.Instances, old.Players = old.Instances+r.Instances, old.Players+r.Players
		}
	}
	return serving, old
}

func buildRows(builds []wire.Build) table {
	t := table{{"NAME", "STATE", "REVISION", "SERVING", "VERSION", "INSTANCES", "OLD", "PLAYERS", "DEADLINE"}}
	for _, b := range builds {
		serving, old := splitRevisions(b)
		t = append(t, []string{
			b.Name, b.State, strconv.Itoa(b.Revision), strconv.Itoa(b.ServingRevision), b.ServingVersion,
			strconv.Itoa(serving.Instances + old.Instances), strconv.Itoa(old.Instances),
			strconv.Itoa(serving.Players + old.Players), deadline(b),
		})
	}
	return t
}

func buildFacts(b wire.Build) table {
	return table{
		{"Build", b.Name}, {"State", b.State}, {"Revision", strconv.Itoa(b.Revision)}, {"Version", b.Version},
		{"Serving", strconv.Itoa(b.ServingRevision)}, {"Deadline", deadline(b)}, {"Failure", b.Failure},
	}
}

func revisionRows(b wire.Build) table {
	t := table{{"BUILD", "REVISION", "VERSION", "INSTANCES", "PLAYERS"}}
	for _, r := range b.Revisions {
		t = append(t, []string{
			r.Build, strconv.Itoa(r.Revision), r.Version, strconv.Itoa(r.Instances), strconv.Itoa(r.Players),
		})
	}
	return t
}

func deadline(b wire.Build) string {
	switch {
	case b.DeadlineIn == nil:
		return ""
	case *b.DeadlineIn == 0:
		return "passed"
	}
	return "in " + (time.Duration(*b.DeadlineIn) * time.Second).String()
}
