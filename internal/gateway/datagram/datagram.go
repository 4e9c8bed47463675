// Package datagram reads and writes UDP in batches, and holds no buffer for a socket that is quiet.
// Only Linux can do either, so elsewhere a socket keeps a buffer, and each datagram takes a call.
package datagram

import (
	"net"
	"net/netip"
	"slices"
)

// maxSize is more than UDP carries.
const maxSize = 64 << 10

// Socket is a UDP socket. Its Receive calls a function with the datagrams that came in a row from one peer, which
// are valid only during the call, until the socket is closed. Its Send drops what the socket has no room for.
type Socket struct {
	*net.UDPConn
	platform
}

// Peer is who sent a datagram, with what it takes to answer from the address that they dialled.
type Peer struct {
	Address netip.AddrPort
	// name and control are the kernel's forms of the two addresses.
	name, control []byte
}

// Clone returns a Peer that outlasts the call in which p was given.
func (p *Peer) Clone() Peer {
	return Peer{Address: p.Address, name: slices.Clone(p.name), control: slices.Clone(p.control)}
}

// Listen opens a port for any peer.
func Listen(address string) (*Socket, error) {
	conn, err := net.ListenPacket("udp", address)
	if err != nil {
		return nil, err
	}
	s := Connected(conn.(*net.UDPConn))
	s.prepareListener()
	return s, nil
}

func (s *Socket) bound() netip.Addr { return s.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap() }
