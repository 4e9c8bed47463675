package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/internal/testkit/child"
)

// The lan has addresses that are set aside for benchmarks. Those below 128 are on its near side.
const (
	lanPrefix = "198.18.0."
	nearSide  = 0
	farSide   = 128
	lanMTU    = 9000
)

// lan is two bridges, on which each machine is a network namespace. This process is on both, and carries the frames
// between them, since not every kernel has netem.
type lan struct {
	*rig
	// oneWay is how long a frame takes from one side to the other.
	oneWay atomic.Int64
	// machines counts those of each side.
	machines map[int]int
}

func (r *rig) lan(ctx context.Context) (*lan, error) {
	l := &lan{rig: r, machines: map[int]int{}}
	var taps []*os.File
	for _, side := range []int{nearSide, farSide} {
		bridge, name := bridgeOf(side), fmt.Sprint("wt-tap-", side)
		tap, err := openTap(name)
		if err != nil {
			return nil, fmt.Errorf("this case needs Linux, and root: %w", err)
		}
		r.Later(tap.Close)
		taps = append(taps, tap)
		if err := ip(ctx, "link add name %s type bridge", bridge); err != nil {
			return nil, err
		}
		r.Later(func() error { return ip(context.WithoutCancel(ctx), "link delete %s", bridge) })
		err = errors.Join(
			// Each bridge answers only for its own address, so that this process is never reached across the delay.
			os.WriteFile("/proc/sys/net/ipv4/conf/"+bridge+"/arp_ignore", []byte("1"), 0),
			ip(ctx, "link set %s mtu %d txqueuelen 10000 master %s up", name, lanMTU, bridge),
			ip(ctx, "address add %s/25 dev %s", l.next(side), bridge), ip(ctx, "link set %s up", bridge))
		if err != nil {
			return nil, err
		}
	}
	go l.carry(taps[0], taps[1])
	go l.carry(taps[1], taps[0])
	return l, nil
}

func bridgeOf(side int) string { return fmt.Sprint("wt-bridge-", side) }

func (l *lan) next(side int) string {
	l.machines[side]++
	return fmt.Sprint(lanPrefix, side+l.machines[side])
}

func (l *lan) carry(from, to *os.File) {
	type frame struct {
		bytes []byte
		due   time.Time
	}
	frames := make(chan frame, 10_000)
	defer close(frames)
	go func() {
		for f := range frames {
			time.Sleep(time.Until(f.due))
			_, _ = to.Write(f.bytes) // a network may lose one
		}
	}()
	for buffer := make([]byte, 2*lanMTU); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		frames <- frame{bytes.Clone(buffer[:n]), time.Now().Add(time.Duration(l.oneWay.Load()))}
	}
}

// machine is a network namespace, which is named after its address.
type machine struct {
	*rig
	address string
}

func (l *lan) machine(ctx context.Context, side int) (machine, error) {
	m := machine{l.rig, l.next(side)}
	if err := ip(ctx, "netns add %s", m.address); err != nil {
		return m, err
	}
	veth := "wt-" + strings.TrimPrefix(m.address, lanPrefix)
	l.Later(func() error {
		ctx := context.WithoutCancel(ctx)
		// Games outlive their host.
		pids, _ := exec.CommandContext(ctx, "ip", "netns", "pids", m.address).Output()
		for text := range strings.FieldsSeq(string(pids)) {
			pid, _ := strconv.Atoi(text)
			if game, err := os.FindProcess(pid); err == nil {
				_ = game.Kill()
			}
		}
		return errors.Join(ip(ctx, "link delete %s", veth), ip(ctx, "netns delete %s", m.address))
	})
	return m, errors.Join(
		ip(ctx, "link add name %s mtu %d type veth peer name eth0 mtu %[2]d netns %s", veth, lanMTU, m.address),
		ip(ctx, "link set %s master %s up", veth, bridgeOf(side)),
		ip(ctx, "-n %s address add %[1]s/24 dev eth0", m.address),
		ip(ctx, "-n %s link set eth0 up", m.address), ip(ctx, "-n %s link set lo up", m.address))
}

func (m machine) spawn(env []string, args ...string) (*child.Child, error) {
	return m.spawnProgram(env, "ip", append([]string{"netns", "exec", m.address, m.binary}, args...)...)
}

func ip(ctx context.Context, format string, args ...any) error {
	line := fmt.Sprintf(format, args...)
	if output, err := exec.CommandContext(ctx, "ip", strings.Fields(line)...).CombinedOutput(); err != nil {
		return fmt.Errorf("ip %s: %w: %s", line, err, output)
	}
	return nil
}
