package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/worldtree/worldtree/providers"
)

// shortage is the ErrNoCapacity of a container that is some ports short.
type shortage struct{ missing, low, high int }

func (s shortage) Unwrap() error { return providers.ErrNoCapacity }
func (s shortage) Error() string {
	return fmt.Sprintf("%v: too few of the ports %d-%d are free; widen the provider's ports", s.Unwrap(), s.low, s.high)
}

// claimPorts goes round the range from where the last start left off, so that a player with an
// old address is unlikely to reach a new game. A claim is a file that names its container,
// and lapses with that container's record. The caller holds the lock.
func (r *Runner) claimPorts(id string, wanted map[string]providers.Port) (map[string]int, error) {
	low, high := r.options.PortLow, r.options.PortHigh
	cursor := r.dir.path("ports", fmt.Sprintf("last-of-%d-%d", low, high))
	kept, _ := os.ReadFile(cursor)
	port, _ := strconv.Atoi(string(kept))

	ports, pending := map[string]int{}, slices.Sorted(maps.Keys(wanted))
	for tried := 0; tried <= high-low && len(pending) > 0; tried++ {
		if port++; port < low || port > high {
			port = low
		}
		if r.claimed(port) {
			continue
		}
		if i := slices.IndexFunc(pending, func(name string) bool { return r.free(port, wanted[name].Protocol) }); i >= 0 {
			ports[pending[i]] = port
			pending = slices.Delete(pending, i, i+1)
		}
	}
	if len(pending) > 0 {
		return nil, shortage{missing: len(pending), low: low, high: high}
	}
	for _, port := range ports {
		if err := overwrite(r.claimPath(port), id); err != nil {
			return nil, err
		}
	}
	return ports, overwrite(cursor, strconv.Itoa(port))
}

// overwrite makes a new file, because truncating one makes some file systems wait for the disk.
func overwrite(path, text string) error {
	_ = os.Remove(path)
	return os.WriteFile(path, []byte(text), 0o600)
}

func (r *Runner) claimPath(port int) string { return r.dir.path("ports", strconv.Itoa(port)) }

func (r *Runner) claimed(port int) bool {
	id, err := os.ReadFile(r.claimPath(port))
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return r.dir.has(string(id))
}

// free tries both addresses that a game may bind, since on some systems neither excludes the other.
func (r *Runner) free(port int, protocol string) bool {
	for _, host := range slices.Compact([]string{"", bindAddress(r.options.Host)}) {
		address := net.JoinHostPort(host, strconv.Itoa(port))
		if protocol != "udp" {
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return false
			}
			_ = listener.Close()
		}
		if protocol != "tcp" {
			conn, err := net.ListenPacket("udp", address)
			if err != nil {
				return false
			}
			_ = conn.Close()
		}
	}
	return true
}

// bindAddress keeps a game off the network when its players are on this machine. Empty means every address.
func bindAddress(host string) string {
	if strings.EqualFold(host, "localhost") {
		return "127.0.0.1"
	}
	if addr, err := netip.ParseAddr(host); err == nil && addr.IsLoopback() {
		return addr.Unmap().String()
	}
	return ""
}
