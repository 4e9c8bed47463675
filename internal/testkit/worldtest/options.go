package worldtest

import (
	"context"
	"net"
	"sync"

	"github.com/alicebob/miniredis/v2"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/demo"
	"github.com/worldtree/worldtree/internal/manager/reconcile"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/memory"
)

// Option changes what New starts.
type Option func(*World)

// Config edits the replicas' configuration.
func Config(edit func(*config.Config)) Option { return func(w *World) { edit(&w.options.Config) } }

// Redis uses the Redis at url, such as that of stores.OwnRedis, and not the shared one.
func Redis(url string) Option { return func(w *World) { w.RedisURL = url } }

// Miniredis uses the in-process Redis that `dev` falls back on.
func Miniredis() Option {
	return func(w *World) { w.RedisURL = "redis://" + miniredis.RunT(w.t).Addr() }
}

// Relayed puts DatabaseWire and RedisWire between the replicas and the stores.
func Relayed() Option { return func(w *World) { w.relayed = true } }

// Providers replaces the memory provider.
func Providers(all ...reconcile.Provider) Option { return func(w *World) { w.options.Providers = all } }

// MoreProviders adds providers after the memory provider.
func MoreProviders(more ...reconcile.Provider) Option {
	return func(w *World) { w.options.Providers = append(w.options.Providers, more...) }
}

// ManagerURL sets what games are given as WORLDTREE_URL, in place of the first replica's URL.
func ManagerURL(url string) Option { return func(w *World) { w.options.URL = url } }

// Play sets what each container runs. It exits when play returns, with the error as its account.
// The default is Game.Idle, which leaves everything to the test.
func Play(play func(*Game) error) Option { return func(w *World) { w.play = play } }

// Auto makes games run by themselves: see Game.Auto. A test may still admit and save through them.
func Auto() Option { return Play((*Game).Auto) }

// Demo runs the demo game in each container, on a real port named "game".
func Demo() Option {
	var listeners sync.Map
	listen := func(containerID string) (net.Listener, error) {
		once, _ := listeners.LoadOrStore(containerID, sync.OnceValues(func() (net.Listener, error) {
			return net.Listen("tcp", "127.0.0.1:0")
		}))
		return once.(func() (net.Listener, error))()
	}
	return func(w *World) {
		Address(func(c *providers.Container) {
			if listener, err := listen(c.ID); err == nil {
				c.Ports["game"] = listener.Addr().(*net.TCPAddr).Port
			}
		})(w)
		w.play = func(g *Game) error {
			listener, err := listen(g.Container.ID)
			if err != nil {
				return err
			}
			return demo.Serve(g.life, g.Assignment, listener, nil)
		}
	}
}

// Address changes where the memory provider says that its containers run.
func Address(edit func(*providers.Container)) Option {
	return func(w *World) { w.options.Providers[0].Provider = readdressed{w.Memory, edit} }
}

type readdressed struct {
	*memory.Provider
	edit func(*providers.Container)
}

func (p readdressed) Start(
	ctx context.Context, id string, b providers.Build, a providers.Assignment,
) (providers.Container, error) {
	c, err := p.Provider.Start(ctx, id, b, a)
	if err == nil {
		p.edit(&c)
	}
	return c, err
}

func (p readdressed) List(ctx context.Context) ([]providers.Container, error) {
	listed, err := p.Provider.List(ctx)
	for i := range listed {
		p.edit(&listed[i])
	}
	return listed, err
}
