package dev

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
)

// endpoint is where the manager listens, and how games and players reach this machine.
type endpoint struct {
	listener net.Listener
	address  string // at which programs on this machine reach the listener
	url      string
	gameHost string
}

// listen binds the address. Games that outlived the last run still dial its address, survivors,
// so that is served too.
func listen(address, survivors string, log *slog.Logger) (*endpoint, error) {
	l, err := bind(address, survivors)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s; choose another address with --listen HOST:PORT: %w", address, err)
	}
	bound := l.Addr().(*net.TCPAddr)
	e := &endpoint{listener: l, gameHost: "127.0.0.1"}
	host := e.gameHost
	if !bound.IP.IsUnspecified() {
		host = bound.IP.String()
		if !bound.IP.IsLoopback() {
			e.gameHost = host
		}
	}
	e.address = net.JoinHostPort(host, strconv.Itoa(bound.Port))
	e.url = strings.TrimRight(cmp.Or(os.Getenv("WORLDTREE_URL"), "http://"+e.address), "/")
	if isStale(e.url, bound.Port) {
		log.Warn("WORLDTREE_URL names another port on this machine; games cannot start unless that leads here",
			"WORLDTREE_URL", e.url, "listening", e.address)
	}
	if survivors != "" && survivors != e.address {
		if old, err := bindLoopback(survivors); err == nil {
			e.listener = join(l, old)
		} else {
			log.Warn("games from the last run cannot reach this one, and will be replaced",
				"address", survivors, "error", err)
		}
	}
	return e, nil
}

// bind prefers the survivors' port when any port will do.
func bind(address, survivors string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if _, oldPort, err := net.SplitHostPort(survivors); err == nil && port == "0" {
		if l, err := net.Listen("tcp", net.JoinHostPort(host, oldPort)); err == nil {
			return l, nil
		}
	}
	return net.Listen("tcp", address)
}

// bindLoopback opens nothing to the network that the user has not asked for this time.
func bindLoopback(address string) (net.Listener, error) {
	if a, err := netip.ParseAddrPort(address); err != nil || !a.Addr().IsLoopback() {
		return nil, errors.New("it is not a loopback address")
	}
	return net.Listen("tcp", address)
}

// isStale spots a URL that was exported for some other run.
func isStale(text string, port int) bool {
	u, err := url.Parse(text)
	if err != nil {
		return false
	}
	here := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
	return here && u.Port() != strconv.Itoa(port)
}

// joined accepts from two listeners, and has the address of the first.
type joined struct {
	net.Listener
	accepted chan accepted
	closed   chan struct{}
	close    func() error
}

type accepted struct {
	conn net.Conn
	err  error
}

func join(first, second net.Listener) net.Listener {
	j := &joined{Listener: first, accepted: make(chan accepted), closed: make(chan struct{})}
	j.close = sync.OnceValue(func() error {
		close(j.closed)
		return errors.Join(first.Close(), second.Close())
	})
	go j.feed(first)
	go j.feed(second)
	return j
}

func (j *joined) feed(l net.Listener) {
	for {
		conn, err := l.Accept()
		select {
		case j.accepted <- accepted{conn, err}:
		case <-j.closed:
			if err == nil {
				conn.Close()
			}
			return
		}
	}
}

func (j *joined) Accept() (net.Conn, error) {
	select {
	case a := <-j.accepted:
		return a.conn, a.err
	case <-j.closed:
		return nil, net.ErrClosed
	}
}

func (j *joined) Close() error { return j.close() }
