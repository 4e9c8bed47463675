// Package gateway is `worldtree gateway`: it listens at every world's address, has the manager wake the world that a
// client dials, and relays between the client and the game.
package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/worldtree/worldtree/internal/gateway/protocol"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/uplink"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// The defaults of Options.
const (
	DefaultDrain           = time.Hour
	DefaultMaxConnections  = 50_000
	DefaultPerAddress      = 256
	DefaultOpensPerMinute  = 600
	defaultHandshakeWithin = 5 * time.Second
	// defaultMinecraftHold ends before the 30 s after which the client gives up.
	defaultMinecraftHold = 25 * time.Second
)

// lastReportTimeout is how long a gateway that stops waits for its last report to be stored.
const lastReportTimeout = 3 * time.Second

// Options say how to run. URL, Token and Log are required.
type Options struct {
	// URL is the manager's, and Token has the role gateway.
	URL, Token string
	Version    string
	// Bind is the IP address to listen on, or empty for all, of IPv4 and IPv6.
	Bind string
	// WebSocketPort replaces the port of the manager's websocket_url, if it is not 0.
	WebSocketPort int
	// CertFile and KeyFile have WebSockets served over TLS. They are read again when they change.
	CertFile, KeyFile string

	// MaxConnections bounds all connections, and PerAddress those of one address.
	MaxConnections, PerAddress int
	// OpensPerMinute bounds one address's new connections, and apart from those its status queries over UDP.
	OpensPerMinute int
	// Drain is how long open connections may go on once the context has ended. Force, once closed, ends that.
	Drain time.Duration
	Force <-chan struct{}
	Log   *slog.Logger

	// Tests shorten these.
	handshakeWithin, minecraftHold time.Duration
}

type gateway struct {
	Options
	id          string
	certificate *certificate
	// challengeKey makes the challenges of A2S queries.
	challengeKey   string
	opens, queries *auth.Limiter
	link           link
	connections    connections
	// work counts every goroutine of a listener or a connection.
	work sync.WaitGroup
	// stopping is closed when the drain begins.
	stopping <-chan struct{}

	mu        sync.RWMutex
	site      protocol.Site
	worlds    map[string]*protocol.World
	byCode    map[string]*protocol.World
	listeners map[endpoint]*listener
	// unbound is the listeners whose ports could not be opened, with why.
	unbound map[*listener]error
	state   wire.State
}

// Run serves until ctx ends, and then until its connections have.
func Run(ctx context.Context, o Options) error {
	o.MaxConnections = cmp.Or(o.MaxConnections, DefaultMaxConnections)
	o.PerAddress = cmp.Or(o.PerAddress, DefaultPerAddress)
	o.OpensPerMinute = cmp.Or(o.OpensPerMinute, DefaultOpensPerMinute)
	o.handshakeWithin = cmp.Or(o.handshakeWithin, defaultHandshakeWithin)
	o.minecraftHold = cmp.Or(o.minecraftHold, defaultMinecraftHold)
	g := &gateway{
		Options: o, id: uuid.NewString(), challengeKey: rand.Text(), state: wire.Ready, stopping: ctx.Done(),
		opens: auth.NewLimiter(o.OpensPerMinute, time.Now), queries: auth.NewLimiter(o.OpensPerMinute, time.Now),
		worlds: map[string]*protocol.World{}, byCode: map[string]*protocol.World{},
		listeners: map[endpoint]*listener{}, unbound: map[*listener]error{},
	}
	g.link.init()
	g.connections.init(o.MaxConnections, o.PerAddress, g.link.reportSoon)
	if err := g.check(); err != nil {
		return err
	}

	var background sync.WaitGroup
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer background.Wait()
	defer stop()
	background.Go(func() { g.stayLinked(running) })
	background.Go(func() { g.maintain(running) })
	<-ctx.Done()
	g.drain()
	return nil
}

func (g *gateway) check() (err error) {
	if g.Token, err = uplink.CleanToken(g.Token, "gateway"); err != nil {
		return err
	}
	probe, err := net.ListenPacket("udp", net.JoinHostPort(g.Bind, "0"))
	if err != nil {
		return fmt.Errorf("cannot listen on %s (%w); give --bind one of this machine's addresses, or leave it out",
			g.Bind, err)
	}
	_ = probe.Close()
	if g.CertFile != "" {
		g.certificate, err = loadCertificate(g.CertFile, g.KeyFile)
	}
	return err
}

// maintain does what is due by time alone.
func (g *gateway) maintain(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			g.connections.closeIdle(now)
			g.bindAgain()
			if err := g.certificate.reload(); err != nil {
				g.Log.Warn("the certificate has changed and cannot be used, so the last one stays", "error", err)
			}
		}
	}
}

// drain takes no new client, and frees each port as soon as it can, for the gateway that replaces this one.
func (g *gateway) drain() {
	g.retireAll()
	g.link.reportSoon()
	drained := g.connections.drain()
	g.Log.Info("stopping once the open connections have ended", "timeout", g.Drain.String())
	select {
	case <-drained:
	case <-g.Force:
	case <-time.After(g.Drain):
	}
	g.connections.closeAll()
	g.work.Wait()

	g.mu.Lock()
	g.state = wire.Stopped
	g.mu.Unlock()
	g.link.reportSoon()
	select {
	case <-g.link.finished:
	case <-time.After(lastReportTimeout):
		g.Log.Warn("the manager did not take the last report, and will list this gateway as failed")
	}
	g.Log.Info("stopped")
}
