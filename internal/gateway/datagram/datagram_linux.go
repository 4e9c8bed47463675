package datagram

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"net"
	"net/netip"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	batchSize = 32
	// listenerBuffer lets a port take a burst from all its players. The kernel uses none of it while that is quiet.
	listenerBuffer = 1 << 20
	// controlSize holds one packet info, of either family.
	controlSize = unix.SizeofCmsghdr + 24
)

type platform struct{ raw syscall.RawConn }

// message is the kernel's struct mmsghdr.
type message struct {
	header unix.Msghdr
	length uint32
}

// vector is the arguments of one recvmmsg or sendmmsg.
type vector struct {
	messages [batchSize]message
	parts    [batchSize]unix.Iovec
}

// batch is room for what one call receives. Only the pages that datagrams fill take memory.
type batch struct {
	vector
	names     [batchSize][unix.SizeofSockaddrInet6]byte
	controls  [batchSize][controlSize]byte
	datagrams [batchSize][]byte
	peer      Peer
	buffers   []byte
}

var batches = sync.Pool{New: func() any {
	b := &batch{buffers: make([]byte, batchSize*maxSize)}
	for n := range batchSize {
		b.point(n, b.buffers[n*maxSize:][:maxSize], b.names[n][:], b.controls[n][:])
	}
	return b
}}

func (v *vector) point(n int, data, name, control []byte) {
	v.parts[n].Base = unsafe.SliceData(data)
	v.parts[n].SetLen(len(data))
	h := &v.messages[n].header
	h.Iov, h.Iovlen = &v.parts[n], 1
	h.Name, h.Namelen = unsafe.SliceData(name), uint32(len(name))
	h.Control = unsafe.SliceData(control)
	h.SetControllen(len(control))
}

// call never blocks, so the scheduler need not be told of it.
func (v *vector) call(trap, fd uintptr, from, to int) (int, syscall.Errno) {
	n, _, errno := unix.RawSyscall6(trap, fd, uintptr(unsafe.Pointer(&v.messages[from])), uintptr(to-from), 0, 0, 0)
	return int(n), errno
}

// Connected takes over a socket that has one peer.
func Connected(conn *net.UDPConn) *Socket {
	raw, _ := conn.SyscallConn() // it fails only for a zero UDPConn
	return &Socket{UDPConn: conn, platform: platform{raw}}
}

// prepareListener asks which address each datagram was sent to. On a machine that has several, an answer from
// another would be ignored.
func (s *Socket) prepareListener() {
	_ = s.SetReadBuffer(listenerBuffer) // the kernel may allow less
	if !s.bound().IsUnspecified() {
		return
	}
	_ = s.raw.Control(func(fd uintptr) {
		if unix.SetsockoptInt(int(fd), unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO, 1) != nil {
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_PKTINFO, 1) // the socket is of IPv4 alone
		}
	})
}

// packetInfo splits a control message, which is in_pktinfo or in6_pktinfo, into its local address and interface.
func packetInfo(control []byte) (address, index []byte) {
	switch info := control[min(len(control), unix.SizeofCmsghdr):]; {
	case len(info) >= unix.SizeofInet6Pktinfo:
		return info[:16], info[16:20]
	case len(info) >= unix.SizeofInet4Pktinfo:
		return info[4:8], info[:4]
	}
	return nil, nil
}

// Dialled is the address that a peer sent to.
func (s *Socket) Dialled(p *Peer) netip.Addr {
	local, _ := packetInfo(p.control)
	addr, _ := netip.AddrFromSlice(local)
	return cmp.Or(addr, s.bound())
}

// Receive is described at Socket.
func (s *Socket) Receive(take func(from *Peer, datagrams [][]byte)) {
	// A batch that is not full has emptied the socket, so the next thing to do is to wait.
	read := func(fd uintptr) (more bool) {
		b := batches.Get().(*batch)
		defer batches.Put(b)
		n, errno := b.call(unix.SYS_RECVMMSG, fd, 0, batchSize)
		if errno != 0 {
			return errno != unix.EAGAIN // such as the refusal of an earlier send
		}
		b.deliver(n, take)
		return n == batchSize
	}
	for s.raw.Read(read) == nil {
		runtime.Gosched() // a flood of one port must not hold up the others
	}
}

func (b *batch) deliver(count int, take func(*Peer, [][]byte)) {
	name := func(n int) []byte { return b.names[n][:b.messages[n].header.Namelen] }
	for first, n := 0, 0; n < count; n++ {
		b.datagrams[n] = b.buffers[n*maxSize:][:b.messages[n].length]
		if n+1 < count && bytes.Equal(name(n), name(n+1)) {
			continue
		}
		b.peer = Peer{Address: parseName(name(n)), name: name(n), control: b.controls[n][:b.messages[n].header.Controllen]}
		_, index := packetInfo(b.peer.control)
		clear(index) // an answer may leave by another interface
		take(&b.peer, b.datagrams[first:n+1])
		first = n + 1
	}
	for n := range count { // the kernel has written the lengths that it used
		b.messages[n].header.Namelen = unix.SizeofSockaddrInet6
		b.messages[n].header.SetControllen(controlSize)
	}
}

// parseName reads a sockaddr_in or a sockaddr_in6.
func parseName(name []byte) netip.AddrPort {
	switch len(name) {
	case unix.SizeofSockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(name[4:])), binary.BigEndian.Uint16(name[2:]))
	case unix.SizeofSockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(name[8:])), binary.BigEndian.Uint16(name[2:]))
	}
	return netip.AddrPort{}
}

// sending is one Send. It is pooled with its function, so that a send allocates nothing.
type sending struct {
	vector
	count int
	send  func(fd uintptr)
}

var sendings = sync.Pool{New: func() any {
	s := &sending{}
	s.send = func(fd uintptr) {
		if h := &s.messages[0].header; s.count == 1 && h.Controllen == 0 { // the usual case has a cheaper call
			_, _, _ = unix.RawSyscall6(unix.SYS_SENDTO, fd, uintptr(unsafe.Pointer(h.Iov.Base)), uintptr(h.Iov.Len), 0,
				uintptr(unsafe.Pointer(h.Name)), uintptr(h.Namelen))
			return
		}
		for sent := 0; sent < s.count; {
			n, errno := s.call(unix.SYS_SENDMMSG, fd, sent, s.count)
			if errno == unix.EAGAIN {
				return
			}
			sent += max(n, 1) // one that fails is passed over
		}
	}
	return s
}}

// Send sends to a peer, or with nil to a connected socket's.
func (s *Socket) Send(to *Peer, datagrams [][]byte) {
	var name, control []byte
	if to != nil {
		name, control = to.name, to.control
	}
	out := sendings.Get().(*sending)
	defer sendings.Put(out)
	for ; len(datagrams) > 0; datagrams = datagrams[out.count:] {
		out.count = min(len(datagrams), batchSize)
		for n, data := range datagrams[:out.count] {
			out.point(n, data, name, control)
		}
		_ = s.raw.Control(out.send) // it fails once the socket is closed
	}
}
