package proctree

import (
	"fmt"
	"os"
	"strings"
)

// Listening reports whether a socket here listens on a TCP port or is bound to a UDP one.
// The protocol "tcpudp" takes either. It neither binds the port nor sends to it.
func Listening(port int, protocol string) bool {
	const address, state, listen = 1, 3, "0A" // of a row of /proc/net/tcp
	suffix := fmt.Sprintf(":%04X", port)
	for _, table := range []string{"tcp", "tcp6", "udp", "udp6"} {
		if !strings.Contains(protocol, table[:3]) {
			continue
		}
		rows, _ := os.ReadFile("/proc/net/" + table) // a machine without IPv6 lacks two
		for row := range strings.Lines(string(rows)) {
			f := strings.Fields(row)
			if len(f) > state && strings.HasSuffix(f[address], suffix) && (table[:3] == "udp" || f[state] == listen) {
				return true
			}
		}
	}
	return false
}
