package cli

import (
	"context"
	"log/slog"
	"net/netip"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/gateway"
)

func (a *app) gateway() *cobra.Command {
	var o gateway.Options
	var tokenFile string
	const short = "Relay players to worlds at their lasting addresses, and wake those that sleep"
	cmd := a.command("gateway", short, func(ctx context.Context, _ []string) error {
		if err := checkGatewayFlags(o); err != nil {
			return err
		}
		c, err := a.anonymous()
		if err != nil {
			return err
		}
		if o.Token, err = machineToken("gateway", tokenFile); err != nil {
			return err
		}
		o.URL, o.Version, o.Force = c.URL(), currentVersion().Version, forced(ctx)
		o.Log = slog.New(slog.NewJSONHandler(a.stderr, nil))
		return gateway.Run(ctx, o)
	})
	cmd.Long = cmd.Short + ".\n\nIt dials " + envURL + " with the token in " + envToken +
		" or --token-file, whose subject is the\n" +
		"gateway's name. Make one with `worldtree token --role gateway --sub NAME --ttl 8760h`.\n" +
		"A first signal lets the open connections drain, and a second closes them."
	a.urlFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&tokenFile, "token-file", "", "a file that holds the gateway's token (default $WORLDTREE_TOKEN)")
	flags.StringVar(&o.Bind, "bind", "", "the IP address to listen on (default all, of IPv4 and IPv6)")
	flags.StringVar(&o.CertFile, "tls-cert", "", "the certificate for wss://, as a PEM file")
	flags.StringVar(&o.KeyFile, "tls-key", "", "its key")
	flags.IntVar(&o.WebSocketPort, "websocket-port", 0,
		"the port to take WebSockets on (default that of the manager's websocket_url)")
	flags.DurationVar(&o.Drain, "drain", gateway.DefaultDrain, "how long open connections may go on after a signal")
	flags.IntVar(&o.MaxConnections, "max-connections", gateway.DefaultMaxConnections, "the most connections at once")
	flags.IntVar(&o.PerAddress, "connections-per-address", gateway.DefaultPerAddress,
		"the most that one address may have at once")
	flags.IntVar(&o.OpensPerMinute, "opens-per-minute", gateway.DefaultOpensPerMinute,
		"how many one address may open in a minute, and how many status queries it may send")
	return cmd
}

func checkGatewayFlags(o gateway.Options) error {
	switch err := checkBind(o.Bind); {
	case err != nil:
		return err
	case (o.CertFile == "") != (o.KeyFile == ""):
		return usage("--tls-cert and --tls-key go together; give both or neither")
	case o.WebSocketPort < 0 || o.WebSocketPort > 65535:
		return usage("--websocket-port %d is not a port; give one from 1 to 65535", o.WebSocketPort)
	case o.Drain < 0:
		return usage("--drain %s is negative; give a time such as 1h, or 0s to close the connections at once", o.Drain)
	case min(o.MaxConnections, o.PerAddress, o.OpensPerMinute) < 1:
		return usage("--max-connections, --connections-per-address and --opens-per-minute must be at least 1")
	}
	return nil
}

func checkBind(address string) error {
	if _, err := netip.ParseAddr(address); err != nil && address != "" {
		return usage("--bind %q is not an IP address; give one with no brackets or port, "+
			"such as 0.0.0.0 for every address", address)
	}
	return nil
}
