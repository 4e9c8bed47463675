package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/gateway/datagram"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/testkit/child"
)

const (
	// echoCommand makes this program a game that echoes on PORT_GAME, over TCP and UDP.
	echoCommand = "echo"

	loadCore, relayCore = "0", "1"

	nginxAddress = gatewayHost + ":9999"
	// The buffers are as large as those of the gateway's copies and sockets.
	nginxSettings = `load_module /usr/lib/nginx/modules/ngx_stream_module.so;
daemon off; master_process off; pid %[1]s/nginx.pid;
events { worker_connections 16384; multi_accept on; }
stream {
  server { listen %[2]s udp reuseport rcvbuf=1m; proxy_pass %[3]s; }
  server { listen %[2]s; proxy_pass %[3]s; proxy_buffer_size 1m; }
}`

	players, packetSize = 200, 200
	streams             = 8
	sampleLength        = time.Second
)

// pinning says whether programs are held to one core each.
type pinning bool

func (pin pinning) command(core string, args ...string) []string {
	if pin {
		return append([]string{"taskset", "-c", core}, args...)
	}
	return args
}

func serveEcho() error {
	address := os.Getenv("WORLDTREE_BIND") + ":" + os.Getenv("PORT_GAME")
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	packets, err := datagram.Listen(address)
	if err != nil {
		return err
	}
	go packets.Receive(packets.Send)
	fmt.Println("up")
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer conn.Close()
			// io.Copy alone would hold a pipe for each of thousands of quiet connections.
			for first := make([]byte, packetSize+1); ; {
				n, err := conn.Read(first)
				if _, _ = conn.Write(first[:n]); n == len(first) {
					_, _ = io.Copy(conn, conn)
				} else if err != nil {
					return
				}
			}
		}()
	}
}

func roundTrip(conn net.Conn, message []byte, timeout time.Duration) (time.Duration, error) {
	began := time.Now()
	_, err := conn.Write(message)
	if err = errors.Join(err, conn.SetReadDeadline(began.Add(timeout))); err == nil {
		_, err = io.ReadFull(conn, message)
	}
	return time.Since(began), err
}

// gatewayRelay compares the gateway with nginx's stream module, in front of the same game.
//
// Each is one process, held to one core, and the load and the game are held to another. Over UDP, 200 clients each
// send 200 bytes and wait for the echo; a packet is counted in each direction. Over TCP, 8 clients send as fast as they
// can, and the echo is counted. A sample is 1 s, and there are 15 of each, in turn. For the p99, one client sends 200
// bytes about once a millisecond, to the game itself and through each in a random order, and the game's own p99 is
// subtracted.
func gatewayRelay(ctx context.Context, r *rig) (results []result, err error) {
	if runtime.NumCPU() < 2 {
		return nil, errors.New("it needs two cores")
	}
	b, err := r.serveGateway(ctx, "tcpudp", 1, true)
	if err != nil {
		return nil, err
	}
	ours, game, err := b.wakeEcho(ctx)
	if err != nil {
		return nil, err
	}
	nginx, err := r.nginx(ctx, game)
	if err != nil {
		return nil, err
	}
	pin := func(cores string) error {
		return exec.Command("taskset", "-apc", cores, strconv.Itoa(os.Getpid())).Run()
	}
	r.Later(func() error { return pin(fmt.Sprint("0-", runtime.NumCPU()-1)) })
	if err := pin(loadCore); err != nil {
		return nil, fmt.Errorf("hold the load to one core: %w", err)
	}

	for _, l := range []relayLoad{
		{"udp", players, "UDP packets relayed", "%.0f/s", "packet", echoPackets},
		{"tcp", streams, "TCP bytes relayed", "%.0f MB/s", "MB", echoBytes},
	} {
		rates, err := l.compare(ctx, r.rounds(15, 5), ours, b.gateway, nginx)
		if err != nil {
			return nil, err
		}
		delay, err := addedDelay(ctx, l.network, r.rounds(10_000, 3000), ours, game)
		if results = append(append(results, rates...), delay); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// wakeEcho returns the world's address, and where its game listens.
func (b gatewayBench) wakeEcho(ctx context.Context) (address, game string, err error) {
	if _, err := b.join(ctx, "w0", ""); err != nil {
		return "", "", err
	}
	if err := b.queryRow(ctx, "SELECT direct ->> 'url' FROM game_server_instances", &game); err != nil {
		return "", "", err
	}
	address, err = b.address(ctx, "w0")
	return address, game, err
}

func (r *rig) nginx(ctx context.Context, game string) (*child.Child, error) {
	path := filepath.Join(r.dir, "nginx.conf")
	if err := os.WriteFile(path, fmt.Appendf(nil, nginxSettings, r.dir, nginxAddress, game), 0o600); err != nil {
		return nil, err
	}
	nginx, err := r.spawnProgram(nil, "taskset", "-c", relayCore, "/usr/sbin/nginx", "-e", "stderr", "-c", path)
	if err == nil {
		err = nginx.Await(ctx, func(ctx context.Context) error {
			conns, err := dialEchoes(ctx, "tcp", nginxAddress, 1)
			closeAll(conns)
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("the baseline needs Debian's nginx-light and libnginx-mod-stream: %w", err)
	}
	return nginx, nil
}

// relayLoad is one kind of traffic. run returns how many units came back until a deadline.
type relayLoad struct {
	network            string
	clients            int
	name, format, unit string
	run                func(conn net.Conn, until time.Time) (float64, error)
}

func (l relayLoad) compare(
	ctx context.Context, rounds int, address string, gateway, nginx *child.Child,
) ([]result, error) {
	var costs [2]samples
	sample := func(n int, address string, relay *child.Child) probe {
		return func() (float64, error) {
			conns, err := dialEchoes(ctx, l.network, address, l.clients)
			defer closeAll(conns)
			// The gateway's reports of new connections, and the manager's work on them, are over by then.
			if err = errors.Join(err, clock.Sleep(ctx, 500*time.Millisecond)); err != nil {
				return 0, err
			}
			before, beforeErr := relay.CPU()
			units, err := l.all(conns)
			after, afterErr := relay.CPU()
			costs[n] = append(costs[n], float64((after-before).Nanoseconds())/1000/units)
			return units / sampleLength.Seconds(), errors.Join(err, beforeErr, afterErr)
		}
	}
	measured, baseline, err := alternate(rounds, sample(0, address, gateway), sample(1, nginxAddress, nginx))
	return []result{{
		name: l.name, format: l.format, measured: measured, baseline: baseline, against: "nginx", rate: true,
		target: "ratio >= 1", met: measured.p50() >= baseline.p50(),
	}, {
		name: "the relay's processor time for each " + l.unit, format: "%.1f µs",
		measured: costs[0], baseline: costs[1], against: "nginx",
	}}, err
}

func (l relayLoad) all(conns []net.Conn) (total float64, err error) {
	var mu sync.Mutex
	var running sync.WaitGroup
	until := time.Now().Add(sampleLength)
	for _, conn := range conns {
		running.Go(func() {
			units, failure := l.run(conn, until)
			mu.Lock()
			defer mu.Unlock()
			if total += units; !errors.Is(failure, os.ErrDeadlineExceeded) {
				err = errors.Join(err, failure)
			}
		})
	}
	running.Wait()
	return total, err
}

func echoPackets(conn net.Conn, until time.Time) (packets float64, err error) {
	message := make([]byte, packetSize)
	for err = conn.SetDeadline(until); err == nil; packets += 2 {
		if _, err = conn.Write(message); err == nil {
			_, err = conn.Read(message)
		}
	}
	return packets - 2, err
}

// echoBytes has the kernel send a file over and over, and drop the echo, so that the load copies nothing.
func echoBytes(conn net.Conn, until time.Time) (megabytes float64, err error) {
	source, sourceErr := os.Open("/proc/self/exe")
	sink, sinkErr := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	defer source.Close()
	defer sink.Close()
	if err := errors.Join(sourceErr, sinkErr, conn.SetDeadline(until)); err != nil {
		return 0, err
	}
	go func() {
		for _, err := io.Copy(conn, source); err == nil; _, err = io.Copy(conn, source) {
			_, _ = source.Seek(0, io.SeekStart) // a failure shows as no more bytes
		}
	}()
	n, err := sink.ReadFrom(conn)
	return float64(n) / 1e6, err
}

func addedDelay(ctx context.Context, network string, rounds int, address, game string) (result, error) {
	var conns []net.Conn
	defer func() { closeAll(conns) }()
	for _, to := range []string{address, nginxAddress, game} {
		dialled, err := dialEchoes(ctx, network, to, 1)
		if conns = append(conns, dialled...); err != nil {
			return result{}, err
		}
	}
	var trips [3]samples
	message := make([]byte, packetSize)
	for range rounds {
		for _, n := range rand.Perm(len(conns)) { // a core that has just worked wakes sooner
			took, err := roundTrip(conns[n], message, time.Second)
			if err != nil {
				return result{}, err
			}
			trips[n] = append(trips[n], float64(took.Nanoseconds())/1000)
		}
		time.Sleep(time.Millisecond)
	}
	ours, theirs := trips[0].p99()-trips[2].p99(), trips[1].p99()-trips[2].p99()
	return result{
		name: "added p99 of a round trip over " + network, format: "%.0f µs",
		measured: samples{ours}, baseline: samples{theirs}, against: "nginx",
		target: "ratio <= 1.2", met: ours <= 1.2*theirs,
	}, nil
}
