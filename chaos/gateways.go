//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/chaos/game"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// harbour is behind the gateways, and is counted by its connections alone. Its game's clients begin with a brace.
	harbour       = "harbour"
	harbourWorlds = `
builds:
  - name: stock
    command: [%q, wrapped]
    env: {%s: %q}
    ports: {game: 7777/tcp}
    gateway: {wake_on: 7b}
    wrap: {ready: {log: '^ready$'}, folder: {snapshot_every: 1s, exclude: ['*.draft']}}
profiles:
  - {name: stock, build: stock, idle: 5s, seat_hold: 4s, start_timeout: 10s, drain: 5s,
     zones: [{name: town, max_players: 16}]}
proxies: [{code: harbour, name: Harbour, profile: stock, region: near}]`
	// harbourPort is the first of the gateways' range.
	harbourPort = "18450"
)

// gatewayHosts are the addresses of the gateways' machines.
var gatewayHosts = [...]string{"127.0.0.1", "127.0.0.2"}

// gatewayMachine runs a gateway, beside those that still drain.
type gatewayMachine struct {
	// inUse is held by a fault.
	inUse sync.Mutex
	runs  []*child.Child

	mu sync.Mutex
	// killedAt is in the future while they are being killed.
	killedAt time.Time
}

// isCurrent is false for a run that begins with an earlier release, which may have no gateways or realms.
func (r *rig) isCurrent() bool { return r.old == "" }

func (r *rig) openGateways(ctx context.Context) error {
	if !r.isCurrent() {
		return nil
	}
	for n := range r.gateways {
		r.Later(func() error { r.gateways[n].kill(); return nil })
		if err := r.startGateway(n); err != nil {
			return err
		}
	}
	return r.gateways[0].runs[0].Await(ctx, r.auditGateways)
}

// startGateway links one over the hosts' network.
func (r *rig) startGateway(n int) error {
	name := fmt.Sprint("gateway-", n+1)
	env := []string{"WORLDTREE_URL=http://" + r.hosts.Addr().String(), "WORLDTREE_TOKEN=" + r.token(auth.Gateway, name)}
	run, err := child.Start(filepath.Join(r.dir, name+".log"), env, r.binary, "gateway", "--bind", gatewayHosts[n])
	if err == nil {
		r.gateways[n].runs = append(r.gateways[n].runs, run)
	}
	return err
}

func (m *gatewayMachine) kill() {
	mark := func(at time.Time) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.killedAt = at
	}
	mark(time.Now().Add(time.Hour))
	for _, run := range m.runs {
		run.Kill()
	}
	m.runs = nil
	mark(time.Now())
}

// killedSince reports whether a connection to an address was one to a gateway that has since been killed.
func (r *rig) killedSince(address net.Addr, since time.Time) bool {
	for n := range r.gateways {
		if m := &r.gateways[n]; address.String() == net.JoinHostPort(gatewayHosts[n], harbourPort) {
			m.mu.Lock()
			defer m.mu.Unlock()
			return m.killedAt.After(since)
		}
	}
	return false
}

// replaceGateway ends one with a signal, and starts another. After SIGTERM the old one must keep its players.
func (s injector) replaceGateway(signal syscall.Signal) error {
	if !s.isCurrent() {
		return nil
	}
	n := s.random.IntN(len(s.gateways))
	m := &s.gateways[n]
	m.inUse.Lock()
	defer m.inUse.Unlock()
	if signal == syscall.SIGKILL {
		m.kill()
	} else if err := m.runs[len(m.runs)-1].Signal(signal); err != nil {
		return err
	}
	s.wait(time.Second, 2*time.Second)
	return s.startGateway(n)
}

// auditGateways expects one at each address that takes clients.
func (r *rig) auditGateways(ctx context.Context) error {
	if !r.isCurrent() {
		return nil
	}
	listed, err := r.admin.Gateways(ctx)
	ready := 0
	for _, g := range listed.Items {
		if g.State == wire.Ready && g.Listening > 0 {
			ready++
		}
	}
	if err == nil && ready != len(r.gateways) {
		err = fmt.Errorf("the gateways are %+v", listed.Items)
	}
	return err
}

// checkRelayed fails a run in which the gateways relayed nothing, and so proved nothing.
func (r *rig) checkRelayed(ctx context.Context) error {
	if !r.isCurrent() {
		return nil
	}
	traffic, err := r.admin.Traffic(ctx, harbour)
	if err == nil && (traffic.BytesOut == 0 || traffic.Open > 0) {
		err = errors.New("the gateways have relayed nothing, or count connections that have ended")
	}
	return err
}

// playStock is one step of a bot that only ever dials a gateway, from an address with no grant, and stays for up
// to so many steps.
func (b *bot) playStock(gateway, steps int) {
	if b.stay != nil {
		if b.steps--; b.steps < 0 {
			b.stay.hangUp()
		}
		return
	}
	b.source = &net.TCPAddr{IP: net.IPv4(127, 0, 1, byte(1+b.random.IntN(250)))}
	b.stay = b.enter(b.crowd.ids[harbour], net.JoinHostPort(gatewayHosts[gateway], harbourPort), game.Ask{}, time.Minute)
	b.steps = b.random.IntN(steps)
}
