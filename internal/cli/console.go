package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const consoleWait = 20 * time.Second

func (a *app) console() *cobra.Command {
	var channel string
	const short = "Follow a running game's output, and send it each line that is typed"
	return channelFlag(a.remote("console PROXY", short,
		func(ctx context.Context, c *client.Client, args []string) error {
			id, err := liveInstance(ctx, c, args[0], channel)
			if err != nil {
				return err
			}
			go a.sendLines(ctx, c, id)
			for out := (wire.Output{}); !out.Ended; {
				if out, err = c.Output(ctx, id, out.Next, consoleWait); ctx.Err() != nil {
					return nil
				} else if err != nil {
					return err
				}
				if out.Skipped {
					a.note("Some lines are left out here.")
				}
				for line := range strings.Lines(out.Text) {
					fmt.Fprintln(a.stdout, plain(strings.TrimRight(line, "\r\n")))
				}
			}
			a.note("The game has ended.")
			return nil
		}), &channel)
}

func (a *app) sendLines(ctx context.Context, c *client.Client, instanceID string) {
	for lines := bufio.NewScanner(a.stdin); lines.Scan() && ctx.Err() == nil; {
		if line := strings.TrimSpace(lines.Text()); line == "" {
			continue
		} else if err := c.Command(ctx, instanceID, line); err != nil && ctx.Err() == nil {
			a.note("Not sent: %s", explain(err))
		}
	}
}

// liveInstance returns the id of a proxy's instance on a channel, or with none of its oldest.
func liveInstance(ctx context.Context, c *client.Client, proxy, channel string) (string, error) {
	p, err := c.Proxy(ctx, proxy)
	var run wire.Collection
	if err == nil && p.CollectionID != nil {
		run, err = c.Collection(ctx, *p.CollectionID)
	}
	for _, i := range run.Instances {
		if i.EndedAt == nil && (channel == "" || channel == i.Channel) {
			return i.ID, nil
		}
	}
	return "", cmp.Or(err, fmt.Errorf("no game runs in %s; join it to wake it", strings.TrimSpace(proxy+" "+channel)))
}
