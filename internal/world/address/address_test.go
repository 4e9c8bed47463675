package address_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/world/address"
	"github.com/worldtree/worldtree/providers"
)

func site(low, high int) *config.Gateway {
	return &config.Gateway{
		Host: "2001:db8::7", Domain: "play.test", Ports: config.PortRange{Low: low, High: high},
		MinecraftPort: 25565, WebSocketURL: "wss://play.test",
	}
}

type ports = map[string]int

func build(protocol string, numbers ports) providers.Build {
	b := providers.Build{Gateway: &providers.Gateway{Protocol: protocol, Port: "game"}, Ports: map[string]providers.Port{}}
	for name, number := range numbers {
		b.Ports[name] = providers.Port{Number: number, Protocol: "udp"}
	}
	return b
}

func TestPlace(t *testing.T) {
	for name, c := range map[string]struct {
		protocol    string
		build, held ports
		taken       []int
		want        ports
	}{
		"neighbours pass over a gap":   {"raw", ports{"game": 7, "query": 8}, nil, []int{25563}, ports{"game": 25566, "query": 25567}},
		"the dialled port comes first": {"raw", ports{"a": 1, "b": 2, "game": 9}, nil, nil, ports{"game": 25562, "a": 25563, "b": 25564}},
		"a new neighbour fits":         {"raw", ports{"query": 6, "game": 7}, ports{"game": 25563}, []int{25563}, ports{"query": 25562, "game": 25563}},
		"a new neighbour does not":     {"raw", ports{"game": 7, "query": 8}, ports{"game": 25562}, []int{25562, 25563}, ports{"game": 25566, "query": 25567}},
		"a port outside the range":     {"raw", ports{"game": 7}, ports{"game": 100}, []int{100}, ports{"game": 100}},
		"minecraft shares one":         {"minecraft", ports{"game": 7, "voice": 8}, nil, nil, ports{"voice": 25562}},
		"minecraft keeps its own":      {"minecraft", ports{"game": 7}, ports{"game": 25564}, []int{25564}, ports{"game": 25564}},
		"a websocket needs none":       {"websocket", ports{"game": 7}, nil, nil, ports{}},
		"too few in a row":             {"raw", ports{"game": 1, "b": 2, "c": 3, "d": 4}, nil, nil, nil},
	} {
		got, ok := address.NewPool(site(25562, 25567), c.taken).Place(build(c.protocol, c.build), c.held)
		require.Equal(t, c.want, got, name)
		require.Equal(t, c.want != nil, ok, name)
	}
}

func TestNoPortIsGivenTwiceAndAnUnchangedBuildKeepsItsOwn(t *testing.T) {
	for seed := range uint64(50) {
		random, worlds := rand.New(rand.NewPCG(seed, 0)), map[int]ports{}
		for range 40 {
			numbers := ports{"game": 5}
			for _, number := range random.Perm(9)[:random.IntN(5)] {
				numbers[fmt.Sprint("p", number)] = number + 1 + 10*random.IntN(2)
			}
			var taken []int
			for _, held := range worlds {
				for _, port := range held {
					taken = append(taken, port)
				}
			}
			world, b, pool := random.IntN(12), build("raw", numbers), address.NewPool(site(100, 140), taken)
			got, ok := pool.Place(b, worlds[world])
			if !ok {
				continue
			}
			worlds[world] = got
			again, _ := pool.Place(b, maps.Clone(got))
			require.Equal(t, got, again, seed)
			seen := map[int]bool{}
			for _, held := range worlds {
				for _, port := range held {
					require.True(t, !seen[port] && port >= 100 && port <= 140, seed)
					seen[port] = true
				}
			}
		}
	}
}

func TestFormatAndConnection(t *testing.T) {
	s := site(1, 9)
	for want, a := range map[string]address.Address{
		"[2001:db8::7]:7":      {Code: "Home", Protocol: "minecraft", Port: 7},
		"home.play.test:25565": {Code: "Home", Protocol: "minecraft"},
		"wss://play.test/home": {Code: "Home", Protocol: "websocket"},
	} {
		require.Equal(t, want, a.Format(s))
	}
	b := build("websocket", ports{"game": 7})
	b.URL, b.LaunchURL = "ws://{host}:{port.game}/room?v=1", "https://game.test/?at={url}"
	c := address.Address{Code: "Home", Protocol: "websocket"}.Connection(s, b, ports{}, "ID")
	require.Equal(t, "wss://play.test/home/ID/room?v=1", c.URL)
	require.Equal(t, "https://game.test/?at=wss%3A%2F%2Fplay.test%2Fhome%2FID%2Froom%3Fv%3D1", c.LaunchURL)
}
