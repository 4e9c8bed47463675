package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/worldtree/worldtree/internal/host/agent"
)

func (a *app) host() *cobra.Command {
	var o agent.Options
	var ports, tokenFile string
	const short = "Run games on this machine for a manager; stopping it stops no game"
	cmd := a.command("host", short, func(ctx context.Context, _ []string) error {
		if err := checkHostFlags(&o, ports); err != nil {
			return err
		}
		c, err := a.anonymous()
		if err != nil {
			return err
		}
		if o.Token, err = machineToken("host", tokenFile); err != nil {
			return err
		}
		o.URL, o.Version, o.Log = c.URL(), currentVersion().Version, slog.New(slog.NewJSONHandler(a.stderr, nil))
		return agent.Run(ctx, o)
	})
	cmd.Long = cmd.Short + ".\n\nIt dials " + envURL + " with the token in " + envToken +
		" or --token-file, whose subject is the\n" +
		"host's name. Make one with `worldtree token --role host --sub NAME --ttl 8760h`."
	a.urlFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&tokenFile, "token-file", "", "a file that holds the host's token (default $WORLDTREE_TOKEN)")
	flags.StringVar(&o.Dir, "dir", ".worldtree-host", "the folder for state, builds and logs")
	flags.StringVar(&o.Address, "address", "",
		"the address or name that players connect to (default the one that the manager sees)")
	flags.StringVar(&o.Bind, "bind", "",
		"the IP address that games listen on (default loopback if --address is, and otherwise every address)")
	flags.StringVar(&o.Region, "region", "", "the host's region (default its provider's)")
	flags.StringVar(&o.Provider, "provider", "", "the provider to join (default the first of the kind hosts)")
	flags.StringVar(&ports, "ports", "7500-7999", "the ports given to games")
	flags.StringVar(&o.PingListen, "ping-listen", "",
		"the address to answer players' pings on, such as :7499 (default none)")
	flags.BoolVar(&o.JSONLogs, "json-logs", false, "also write each game's output as JSON lines, with its ids")
	folderCacheFlag(cmd, &o.FolderCache)
	flags.Float64Var(&o.MaxCPU, "max-cpu", agent.DefaultLimit,
		"the share of the processor above which it is overloaded; 1 for no limit")
	flags.Float64Var(&o.MaxMemory, "max-memory", agent.DefaultLimit,
		"the share of the memory above which it is overloaded; 1 for no limit")
	return cmd
}

func checkHostFlags(o *agent.Options, ports string) error {
	low, high, isRange := strings.Cut(ports, "-")
	if !isRange {
		high = low
	}
	// What is not a number reads as 0.
	o.PortLow, _ = strconv.Atoi(strings.TrimSpace(low))
	o.PortHigh, _ = strconv.Atoi(strings.TrimSpace(high))
	_, notIP := netip.ParseAddr(o.Address)
	switch {
	case o.PortLow < 1 || o.PortLow > o.PortHigh || o.PortHigh > 65535:
		return usage("--ports %q is not a range of ports; give one such as 7500-7999", ports)
	case !(o.MaxCPU > 0 && o.MaxMemory > 0):
		return usage("--max-cpu and --max-memory are shares above 0, such as 0.9; 1 means no limit")
	case notIP != nil && strings.ContainsAny(o.Address, ":/ []"):
		return usage("--address %q is not an IP address or a name; give it with no scheme or port", o.Address)
	case o.PingListen != "" && !hasPort(o.PingListen):
		return usage("--ping-listen %q is not an address with a port; give one such as :7499", o.PingListen)
	}
	return checkBind(o.Bind)
}

func hasPort(address string) bool {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = net.LookupPort("tcp", port)
	}
	return err == nil
}

// machineToken reads the token of a host or a gateway.
func machineToken(role, path string) (string, error) {
	if path == "" {
		if token := os.Getenv(envToken); token != "" {
			return token, nil
		}
		return "", fmt.Errorf("%s is not set; make a token with `worldtree token --role %s --sub NAME`, "+
			"and set it or give --token-file", envToken, role)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("%w; check --token-file", err)
	}
	defer file.Close()
	// PowerShell's > writes UTF-16.
	token, err := io.ReadAll(transform.NewReader(io.LimitReader(file, 64<<10), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return "", fmt.Errorf("%w; check --token-file", err)
	}
	return string(token), nil
}
