//go:build !linux

package proctree

import (
	"net"
	"strconv"
	"time"
)

// Listening reports whether a socket here listens on a TCP port or is bound to a UDP one. The protocol
// "tcpudp" takes either. It connects to a TCP port on loopback, and binds a UDP one for a moment.
func Listening(port int, protocol string) bool {
	number := strconv.Itoa(port)
	if protocol != "udp" {
		if conn, err := net.DialTimeout("tcp", "localhost:"+number, time.Second); err == nil {
			_ = conn.Close()
			return true
		}
	}
	if protocol != "tcp" {
		for _, host := range []string{"", "127.0.0.1"} {
			conn, err := net.ListenPacket("udp", host+":"+number)
			if err != nil {
				return true
			}
			_ = conn.Close()
		}
	}
	return false
}
