package deploy_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/cli"
	"github.com/worldtree/worldtree/internal/demo/player"
	"github.com/worldtree/worldtree/internal/host/proctree"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// containerAddress stands for the one that Docker gives a container, and forwards its published ports to.
	containerAddress = "172.18.0.2"
	networkVariable  = "TEST_CONTAINER_NETWORK"
)

// network joins a container to the machine, as seen from inside it.
type network struct {
	// Published has the port that each inherited listener leads to. The listeners stay in the machine's namespace.
	Published []string
	// Stores has the Unix socket that each address leads to.
	Stores map[string]string
}

// The test binary is also the image's worldtree, and its demo game.
func init() {
	if len(os.Args) < 2 || !slices.Contains([]string{"serve", "demo", "host", "gateway"}, os.Args[1]) {
		return
	}
	var n network
	_ = json.Unmarshal([]byte(os.Getenv(networkVariable)), &n) // A game is given none.
	for i, port := range n.Published {
		file := os.NewFile(uintptr(3+i), port)
		go forward(must(net.FileListener(file)), "tcp", net.JoinHostPort(containerAddress, port))
		_ = file.Close()
	}
	for address, socket := range n.Stores {
		go forward(must(net.Listen("tcp", address)), "unix", socket)
	}
	os.Exit(cli.Run(cli.WithSignals(context.Background()), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// forward relays each connection, until the listener is closed.
func forward(listener net.Listener, network, address string) {
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	for in, err := listener.Accept(); err == nil; in, err = listener.Accept() {
		if out, err := net.Dial(network, address); err != nil {
			_ = in.Close()
		} else {
			go pipe(in, out)
			go pipe(out, in)
		}
	}
}

// container is Compose's manager, in a network namespace of its own.
type container struct {
	t       *testing.T
	cmd     *exec.Cmd
	dir     string
	network network
	// published has the test's own listener for each address that Compose publishes, since that may be in use here.
	published map[string]string
}

// startContainer runs the image's command with a service's environment and published ports, and the text of a worldtree.yaml.
// Only the folders and the stores are the test's.
func startContainer(t *testing.T, service tree, configuration string) *container {
	unshare := []string{program(t, "unshare"), "--net"}
	if os.Geteuid() != 0 {
		unshare = append(unshare, "--map-root-user")
	}
	if _, err := output(exec.Command(unshare[0], append(unshare[1:], "true")...)); err != nil {
		t.Skipf("this user may not make a network namespace: %v", err)
	}
	c := &container{t: t, dir: t.TempDir(), network: network{Stores: map[string]string{}}, published: map[string]string{}}
	folders := strings.NewReplacer("/etc/worldtree", c.dir, "/var/lib/worldtree", c.dir)
	require.NoError(t, os.WriteFile(filepath.Join(c.dir, "worldtree.yaml"), []byte(folders.Replace(configuration)), 0o600))
	_, command, _ := strings.Cut(read(t, "../Dockerfile"), "\nCMD ")
	script := fmt.Sprintf(`%[1]s link set lo up; %[1]s address add %s/32 dev lo; exec "$@"`, program(t, "ip", "/usr/sbin/ip"), containerAddress)
	c.cmd = exec.Command(unshare[0], append(unshare[1:], "sh", "-ec", script, "sh", must(os.Executable()))...)
	for _, arg := range parse(t, folders.Replace(command)).items() {
		c.cmd.Args = append(c.cmd.Args, arg.text())
	}
	for name := range service.at("environment").mapping() {
		c.cmd.Env = append(c.cmd.Env, name+"="+service.at("environment "+name).text())
	}
	for _, port := range service.at("ports").items() {
		if port.at("protocol").text() == "tcp" {
			c.publish(net.JoinHostPort(port.at("host_ip").text(), port.at("published").text()), fmt.Sprint(port.at("target").value))
		}
	}
	c.attach("WORLDTREE_DATABASE_URL", stores.Migrated(t), "127.0.0.1:5432")
	c.attach("WORLDTREE_REDIS_URL", stores.Redis(t), "127.0.0.1:6379")

	mark := "TMPDIR=" + c.dir // which games inherit, so that they can end with the container
	c.cmd.Env = append(c.cmd.Env, mark, "PATH="+os.Getenv("PATH"), networkVariable+"="+string(must(json.Marshal(c.network))))
	c.cmd.Stderr, c.cmd.SysProcAttr = t.Output(), &syscall.SysProcAttr{Setsid: true}
	require.NoError(t, c.cmd.Start())
	t.Cleanup(func() {
		assert.NoError(t, proctree.KillMarked(mark))
		_ = c.cmd.Wait()
	})
	return c
}

func (c *container) publish(address, port string) {
	listener := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer listener.Close()
	file := must(listener.File())
	c.t.Cleanup(func() { _ = file.Close() })
	c.cmd.ExtraFiles, c.network.Published = append(c.cmd.ExtraFiles, file), append(c.network.Published, port)
	c.published[address] = listener.Addr().String()
}

// attach has the container find a store at an address of its own.
func (c *container) attach(variable, storeURL, address string) {
	u := must(url.Parse(storeURL))
	// The test's own folder has too long a name for a socket.
	socket := filepath.Join(must(os.MkdirTemp("", "store")), "socket")
	listener := must(net.Listen("unix", socket))
	c.t.Cleanup(func() {
		_ = listener.Close()
		_ = os.Remove(filepath.Dir(socket))
	})
	go forward(listener, "tcp", u.Host)
	u.Host, c.network.Stores[address] = address, socket
	c.cmd.Env = append(c.cmd.Env, variable+"="+u.String())
}

// reach returns a URL as a player on the machine would follow it.
func (c *container) reach(rawURL string) string {
	u := must(url.Parse(rawURL))
	require.Contains(c.t, c.published, u.Host, "Compose does not publish it")
	u.Host = c.published[u.Host]
	return u.String()
}

// enter follows the manual: it applies the example worlds, and joins one.
func (c *container) enter(ctx context.Context, service tree) (*player.Player, error) {
	tokens := must(auth.New(service.at("environment WORLDTREE_SECRET").text()))
	as := func(role auth.Role) *client.Client {
		return client.New(c.reach("http://127.0.0.1:7400"), must(tokens.Mint(role, "me", time.Hour)))
	}
	worlds := read(c.t, mounted(c.t, service, "/etc/worldtree/worlds.yaml"))
	require.EventuallyWithT(c.t, func(t *assert.CollectT) {
		_, err := as(auth.Admin).Apply(ctx, "worlds.yaml", []byte(worlds), false)
		require.NoError(t, err)
	}, child.Timeout, 50*time.Millisecond)
	seat, err := as(auth.Player).Seat(ctx, "meadow", wire.Join{}, func(wire.Joined) {})
	require.NoError(c.t, err)
	return player.Dial(ctx, c.reach(seat.Connection.URL), seat.Ticket)
}

func TestComposesGamesAreReachedThroughItsPublishedPorts(t *testing.T) {
	t.Parallel()
	project, err := compose(t, secrets...)
	require.NoError(t, err)
	service := project.at("services worldtree")
	shipped := read(t, mounted(t, service, "/etc/worldtree/worldtree.yaml"))
	ctx, cancel := context.WithTimeout(t.Context(), 3*child.Timeout)
	defer cancel()

	p, err := startContainer(t, service, shipped).enter(ctx, service)
	require.NoError(t, err)
	defer p.Close()
	_, err = p.Count(ctx)
	require.NoError(t, err)

	_, err = startContainer(t, service, strings.Replace(shipped, "bind:", "#", 1)).enter(ctx, service)
	require.Error(t, err, "with no bind, a host on loopback keeps its games off the network")

	var published []string
	for _, port := range service.at("ports").items() {
		published = append(published, fmt.Sprint(port.at("published").value, ":", port.at("target").value, "/", port.at("protocol").value))
	}
	ports := configOf(t, service).Providers[0].Ports
	for port := ports.Low; port <= ports.High; port++ {
		require.Subset(t, published, []string{fmt.Sprintf("%[1]d:%[1]d/tcp", port), fmt.Sprintf("%[1]d:%[1]d/udp", port)})
	}
}
