package demo

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"

	"github.com/worldtree/worldtree/sdk/go/game"
)

// RunRegistered offers this process to a manager and serves one instance after another, until ctx ends.
// It listens on the offer's Bind, else on WORLDTREE_BIND, else on the offer's own addresses.
func RunRegistered(ctx context.Context, offer game.Offer) error {
	offer.Bind = cmp.Or(offer.Bind, os.Getenv("WORLDTREE_BIND"))
	host, port, err := net.SplitHostPort(offer.Address)
	if err != nil {
		return fmt.Errorf("%w; give the IP address and port that players reach, such as 203.0.113.7:7777", err)
	}
	listen := func(port string) (net.Listener, error) {
		return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(cmp.Or(offer.Bind, host), port))
	}
	// A port that cannot be opened should fail here, and not in a player's join.
	held, err := listen(port)
	if err != nil {
		return fmt.Errorf("%w; choose a free port, "+
			"and behind NAT set WORLDTREE_BIND to this machine's own address", err)
	}
	_ = held.Close()
	return game.RunRegistered(ctx, offer, func(ctx context.Context, i game.Instance) error {
		port, err := i.Port("game")
		if err != nil {
			return err
		}
		listener, err := listen(strconv.Itoa(port))
		if err != nil {
			return unlessStopped(ctx, err)
		}
		return Serve(ctx, i.Assignment, listener, cmp.Or(offer.Logger, slog.Default()))
	})
}
