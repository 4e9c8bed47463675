package handshake

import (
	"encoding/binary"
	"net/netip"
	"slices"
)

// ProxyHeader is version 2 of the PROXY protocol's, for a client that dialled an address over tcp or udp.
func ProxyHeader(network string, client, dialled netip.AddrPort) []byte {
	const (
		signatureAndCommand = "\r\n\r\n\x00\r\nQUIT\n\x21"
		ipv4, ipv6          = 0x10, 0x20
		stream, datagram    = 0x01, 0x02
	)
	from, to := client.Addr().Unmap(), dialled.Addr().Unmap()
	kind := byte(ipv4)
	if from.Is6() {
		kind = ipv6
	}
	if to.BitLen() != from.BitLen() { // a socket on every address may not know which was dialled
		to, _ = netip.AddrFromSlice(make([]byte, from.BitLen()/8))
	}
	if network == "udp" {
		kind |= datagram
	} else {
		kind |= stream
	}
	addresses := binary.BigEndian.AppendUint16(slices.Concat(from.AsSlice(), to.AsSlice()), client.Port())
	addresses = binary.BigEndian.AppendUint16(addresses, dialled.Port())
	header := binary.BigEndian.AppendUint16(append([]byte(signatureAndCommand), kind), uint16(len(addresses)))
	return append(header, addresses...)
}
