package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// The gateway has an address of its own, on which no other program has its ports.
	gatewayHost     = "127.0.16.1"
	gatewaySettings = settings + "\ngateway: {host: " + gatewayHost + ", ports: 10000-19999}"
	// gatewayWorlds takes the game's command and its port's protocol.
	gatewayWorlds = `
builds:
  - {name: echo, command: [%s], ports: {game: 7777/%s}, wrap: {ready: {log: ^up}},
     gateway: {wake_on: "00", udp_timeout: 10m}}
profiles: [{name: demo, build: echo, zones: [{name: main, max_players: 10000}]}]
proxies:
`
)

// gatewayBench is a manager whose worlds are behind a gateway, and run this program as a game that echoes.
type gatewayBench struct {
	*manager
	gateway *child.Child
}

// serveGateway starts both, with so many worlds. pin, if it is set, comes before the gateway's and the games' commands.
func (r *rig) serveGateway(ctx context.Context, protocol string, worlds int, pin pinning) (b gatewayBench, err error) {
	self, err := os.Executable()
	if err != nil {
		return b, err
	}
	var text strings.Builder
	game := strings.Join(pin.command(loadCore, fmt.Sprintf("%q", self), echoCommand), ", ")
	fmt.Fprintf(&text, gatewayWorlds, game, protocol)
	for n := range worlds {
		fmt.Fprintf(&text, "  - {code: w%d, name: World %[1]d, profile: demo}\n", n)
	}
	if b.manager, err = r.serveNew(ctx, site{settings: gatewaySettings, worlds: text.String()}); err != nil {
		return b, err
	}
	token, err := b.tokens.Mint(auth.Gateway, "bench", time.Hour)
	if err != nil {
		return b, err
	}
	command := pin.command(relayCore, r.binary, "gateway", "--bind", gatewayHost, "--drain", "0s")
	b.gateway, err = r.spawnProgram([]string{"WORLDTREE_URL=" + b.url, "WORLDTREE_TOKEN=" + token},
		command[0], command[1:]...)
	if err != nil {
		return b, err
	}
	return b, b.gateway.Await(ctx, func(ctx context.Context) error {
		listed, err := b.admin.Gateways(ctx)
		if err == nil && (len(listed.Items) != 1 || listed.Items[0].Listening < worlds) {
			err = errors.Join(fmt.Errorf("the gateway is not listening: %+v", listed.Items), clock.Sleep(ctx, time.Second))
		}
		return err
	})
}

func (b gatewayBench) address(ctx context.Context, code string) (string, error) {
	p, err := b.admin.Proxy(ctx, code)
	return p.Address, err
}

// gatewayWake times a wake by a connection, against one by a join.
//
// It wakes 31 sleeping worlds each way, in turn. A connection's time ends when the game's first echo has come back
// through the gateway, and a join's with its answer.
func gatewayWake(ctx context.Context, r *rig) ([]result, error) {
	rounds := r.rounds(31, 7)
	b, err := r.serveGateway(ctx, "udp", 2*rounds, false)
	if err != nil {
		return nil, err
	}
	woken := 0
	wake := func(how func(code string) (time.Duration, error)) probe {
		return func() (float64, error) {
			woken++
			took, err := how(fmt.Sprint("w", woken-1))
			return millis(took), errors.Join(err, b.archiveAll(ctx))
		}
	}
	measured, baseline, err := alternate(rounds, wake(func(code string) (time.Duration, error) {
		address, err := b.address(ctx, code)
		if err != nil {
			return 0, err
		}
		began := time.Now()
		conns, err := dialEchoes(ctx, "udp", address, 1)
		defer closeAll(conns)
		return time.Since(began), err
	}), wake(func(code string) (time.Duration, error) { return b.joinWith(ctx, code, wire.Join{}) }))
	return []result{{
		name: "wake by a connection", format: "%.1f ms", measured: measured, baseline: baseline, against: "by a join",
		target: "p50 <= baseline + 50 ms", met: measured.p50() <= baseline.p50()+50,
	}}, err
}

// gatewaySize measures what sleeping addresses and open connections cost a gateway, over UDP and then over TCP.
//
// A gateway listens for 10,000 sleeping worlds. Its resident memory is read each second for 30 s (with -quick, 10 s),
// and its processor time over all of that. Another, with one world, takes 4,000 connections that have each had an echo,
// and its resident memory is compared with what it was after the first 100. The kernel's sockets are not in either.
func gatewaySize(ctx context.Context, r *rig) (results []result, _ error) {
	for _, network := range []string{"udp", "tcp"} {
		type measurement func(context.Context, *rig, string) ([]result, error)
		for _, measure := range []measurement{sleepingAddresses, openConnections} {
			own := *r
			own.Cleanups = child.Cleanups{}
			got, err := measure(ctx, &own, network)
			if err = errors.Join(err, own.Close()); err != nil {
				return results, err
			}
			results = append(results, got...)
		}
	}
	return results, nil
}

func sleepingAddresses(ctx context.Context, r *rig, network string) ([]result, error) {
	b, err := r.serveGateway(ctx, network, 10_000, false)
	if err != nil {
		return nil, err
	}
	var memory samples
	before, err := b.gateway.CPU()
	began := time.Now()
	for n := 0; n < r.rounds(30, 10) && err == nil; n++ {
		size, sizeErr := b.gateway.Megabytes()
		memory, err = append(memory, size), errors.Join(sizeErr, clock.Sleep(ctx, time.Second))
	}
	after, afterErr := b.gateway.CPU()
	share := 100 * (after - before).Seconds() / time.Since(began).Seconds()
	manager, managerErr := b.Megabytes()
	name := "10,000 sleeping addresses over " + network
	return []result{{
		name: "memory of " + name, format: "%.1f MB", measured: memory, baseline: samples{manager},
		against: "their manager", target: "p99 <= 100 MB", met: memory.p99() <= 100,
	}, {
		name: "share of a core for " + name, format: "%.2f %%", measured: samples{share}, baseline: samples{100},
		against: "a core", target: "<= 1 %", met: share <= 1,
	}}, errors.Join(err, afterErr, managerErr)
}

func openConnections(ctx context.Context, r *rig, network string) ([]result, error) {
	const first, more = 100, 4000
	b, err := r.serveGateway(ctx, network, 1, false)
	if err != nil {
		return nil, err
	}
	address, err := b.address(ctx, "w0")
	var sizes [2]float64
	for n, count := range []int{first, more} {
		if err != nil {
			return nil, err
		}
		var conns []net.Conn
		conns, err = dialEchoes(ctx, network, address, count)
		defer closeAll(conns)
		if err == nil {
			sizes[n], err = b.gateway.Megabytes()
		}
	}
	each := (sizes[1] - sizes[0]) * 1000 / more
	return []result{{
		name: "memory of a connection over " + network, format: "%.1f KB", measured: samples{each},
		baseline: samples{sizes[0] * 1000}, against: "with 100", net: true, target: "<= 20 KB", met: each <= 20,
	}}, err
}

// clients counts those that have dialled, so that each gets an address of its own.
var clients int

// dialEchoes returns connections that have each had an echo.
func dialEchoes(ctx context.Context, network, address string, count int) ([]net.Conn, error) {
	conns := make([]net.Conn, count)
	var dialling errgroup.Group
	dialling.SetLimit(16)
	for n := range conns {
		clients++
		source := net.IPv4(127, 17+byte(clients>>16), byte(clients>>8), byte(clients))
		dialer := net.Dialer{LocalAddr: &net.UDPAddr{IP: source}}
		if network == "tcp" {
			dialer.LocalAddr = &net.TCPAddr{IP: source}
		}
		dialling.Go(func() (err error) {
			if conns[n], err = dialer.DialContext(ctx, network, address); err == nil {
				_, err = roundTrip(conns[n], make([]byte, 1), child.Timeout)
			}
			return err
		})
	}
	return conns, dialling.Wait()
}

func closeAll(conns []net.Conn) {
	for _, conn := range conns {
		if conn != nil {
			_ = conn.Close()
		}
	}
}
