package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/worldtree/worldtree/providers"
)

// portRange is inclusive.
type portRange struct{ low, high int }

func (r *Runner) portRange() portRange { return portRange{r.options.PortLow, r.options.PortHigh} }

// assign gives each of a build's blocks the next consecutive ports that are usable, going round the range.
// It also returns the last port that it gave.
func (p portRange) assign(
	b providers.Build, after int, usable func(port int, protocol string) bool,
) (ports map[string]int, last int, ok bool) {
	blocks := b.PortBlocks()
	// Starting in the middle of a gap can waste what starting at the bottom would not.
	for _, last := range []int{after, p.high} {
		ports, given, placed := map[string]int{}, map[int]bool{}, 0
		fits := func(block providers.PortBlock, first int) bool {
			for i, names := range block {
				unusable := func(name string) bool { return !usable(first+i, b.Ports[name].Protocol) }
				if first+i > p.high || given[first+i] || slices.ContainsFunc(names, unusable) {
					return false
				}
			}
			return true
		}
		for tried := 0; placed < len(blocks) && tried <= p.high-p.low; tried++ {
			last++
			if last < p.low || last > p.high {
				last = p.low
			}
			if block := blocks[placed]; fits(block, last) {
				for i, names := range block {
					given[last+i] = true
					for _, name := range names {
						ports[name] = last + i
					}
				}
				last, placed, tried = last+len(block)-1, placed+1, -1
			}
		}
		if placed == len(blocks) {
			return ports, last, true
		}
	}
	return nil, 0, false
}

// claimPorts goes on from where the last start left off, so that a player with an
// old address is unlikely to reach a new game. A claim is a file that names its container,
// and lapses with that container's record. The caller holds the lock.
func (r *Runner) claimPorts(id string, b providers.Build) (map[string]int, error) {
	ports, last, err := r.findPorts(b)
	if err != nil {
		return nil, err
	}
	for _, port := range ports {
		if err := overwrite(r.claimPath(port), id); err != nil {
			return nil, err
		}
	}
	return ports, overwrite(r.lastPortPath(), strconv.Itoa(last))
}

// FreePorts returns the ports that a build would be given now, and does not claim them.
func (r *Runner) FreePorts(b providers.Build) (map[string]int, error) {
	ports, _, err := r.findPorts(b)
	return ports, err
}

func (r *Runner) findPorts(b providers.Build) (ports map[string]int, last int, _ error) {
	ports, last, ok := r.portRange().assign(b, r.lastPort(), r.availability())
	if !ok {
		return nil, 0, fmt.Errorf("%w: too few of the ports %d-%d are free%s; widen the provider's ports",
			providers.ErrNoCapacity, r.options.PortLow, r.options.PortHigh, inARow(b))
	}
	return ports, last, nil
}

// inARow explains why ports that are free may not do.
func inARow(b providers.Build) string {
	if blocks := b.PortBlocks(); len(blocks) > 0 && len(blocks[0]) > 1 {
		return fmt.Sprintf(" (build %s needs %d in a row)", b.Name, len(blocks[0]))
	}
	return ""
}

func (r *Runner) lastPortPath() string {
	return r.dir.path("ports", fmt.Sprintf("last-of-%d-%d", r.options.PortLow, r.options.PortHigh))
}

func (r *Runner) lastPort() int {
	kept, _ := os.ReadFile(r.lastPortPath())
	port, _ := strconv.Atoi(string(kept))
	return port
}

// availability returns a test of whether a port can be given out, which looks at each port once.
func (r *Runner) availability() func(port int, protocol string) bool {
	known := map[providers.Port]bool{}
	return func(port int, protocol string) bool {
		key := providers.Port{Number: port, Protocol: protocol}
		if _, seen := known[key]; !seen {
			known[key] = !r.claimed(port) && r.free(port, protocol)
		}
		return known[key]
	}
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
	for _, host := range slices.Compact([]string{"", r.options.Bind}) {
		address := net.JoinHostPort(host, strconv.Itoa(port))
		if protocol != "udp" {
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return false
			}
			_ = listener.Close()
		}
		if protocol != "tcp" {
			if bindUDP(address) != nil {
				return false
			}
		}
	}
	return true
}

// checkBind refuses another machine's address, on which every port would look busy.
func checkBind(address string) error {
	if err := bindUDP(net.JoinHostPort(address, "0")); err != nil {
		return fmt.Errorf("games cannot listen on %s (%w); "+
			"give bind one of this machine's addresses, or 0.0.0.0 for all", address, err)
	}
	return nil
}

// bindUDP tries an address and lets it go. Wine lacks an option that Go sets once it is bound, which is no matter here.
func bindUDP(address string) error {
	conn, err := net.ListenPacket("udp", address)
	if err == nil {
		return conn.Close()
	} else if failed, ok := errors.AsType[*os.SyscallError](err); ok && failed.Syscall == "wsaioctl" {
		return nil
	}
	return err
}

// defaultBind keeps a game off the network when its players are on this machine. Empty means every address.
func defaultBind(host string) string {
	if strings.EqualFold(host, "localhost") {
		return "127.0.0.1"
	}
	if addr, err := netip.ParseAddr(host); err == nil && addr.IsLoopback() {
		return addr.Unmap().String()
	}
	return ""
}
