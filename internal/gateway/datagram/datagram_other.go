//go:build !linux

package datagram

import (
	"errors"
	"net"
	"net/netip"
)

type platform struct{}

// Connected takes over a socket that has one peer.
func Connected(conn *net.UDPConn) *Socket { return &Socket{UDPConn: conn} }

func (s *Socket) prepareListener() {}

// Dialled is the address that a peer sent to, which only a socket on one address knows here.
func (s *Socket) Dialled(*Peer) netip.Addr { return s.bound() }

// Receive is described at Socket.
func (s *Socket) Receive(take func(from *Peer, datagrams [][]byte)) {
	buffer := make([]byte, maxSize)
	for {
		n, from, err := s.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err == nil {
			take(&Peer{Address: from}, [][]byte{buffer[:n]})
		}
	}
}

// Send sends to a peer, or with nil to a connected socket's.
func (s *Socket) Send(to *Peer, datagrams [][]byte) {
	for _, data := range datagrams {
		if to == nil {
			_, _ = s.Write(data)
		} else {
			_, _ = s.WriteToUDPAddrPort(data, to.Address)
		}
	}
}
