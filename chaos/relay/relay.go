// Package relay is a TCP connection that can go wrong: it delays, holds back or loses what it carries.
package relay

import (
	"math/rand/v2"
	"net"
	"sync/atomic"
	"time"
)

// Relay listens on loopback and passes each connection on. Its zero state is a sound network.
type Relay struct {
	net.Listener
	target atomic.Pointer[string]

	// Held keeps back all that is sent either way. It arrives afterwards, even if its sender has hung up.
	Held atomic.Bool
	// Slow delays one reply in four by up to a second.
	Slow atomic.Bool
	// Lossy loses one reply in twenty, after its request has arrived. The connection then hangs, and breaks.
	Lossy atomic.Bool
}

// To starts a relay to an address.
func To(target string) (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{Listener: listener}
	r.Redirect(target)
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(caller)
		}
	}()
	return r, nil
}

// Redirect sends new connections elsewhere, as a changed DNS record does. Those that are open stay as they are.
func (r *Relay) Redirect(target string) { r.target.Store(&target) }

func (r *Relay) serve(caller net.Conn) {
	defer caller.Close()
	callee, err := net.Dial("tcp", *r.target.Load())
	if err != nil {
		return
	}
	go r.pump(callee, caller, false)
	r.pump(caller, callee, true)
}

func (r *Relay) pump(to, from net.Conn, replies bool) {
	defer to.Close()
	buffer := make([]byte, 16<<10)
	for {
		n, readErr := from.Read(buffer)
		for r.Held.Load() {
			time.Sleep(20 * time.Millisecond)
		}
		switch {
		case replies && r.Lossy.Load() && rand.N(20) == 0:
			time.Sleep(rand.N(1500 * time.Millisecond))
			return
		case replies && r.Slow.Load() && rand.N(4) == 0:
			time.Sleep(rand.N(time.Second))
		}
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}
