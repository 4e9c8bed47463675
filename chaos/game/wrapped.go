//go:build unix

package game

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// FolderFile is the one file that a wrapped game keeps. It holds the Value of the last write.
const FolderFile = "world"

const writeEvery = 200 * time.Millisecond

// wrapped is a game that knows nothing of worldtree. It prints who comes and goes, and keeps rewriting its folder.
type wrapped struct {
	orders
	log                     *record.Log
	instance, folder, value string

	mu      sync.Mutex
	players map[string]*json.Encoder
}

func runWrapped() error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	g := &wrapped{
		instance: os.Getenv(wire.KeyInstance), folder: os.Getenv("WORLDTREE_FOLDER"),
		players: map[string]*json.Encoder{},
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+os.Getenv("PORT_GAME"))
	if err != nil {
		return err
	}
	card := Card{Kind: Wrapped, Instance: g.instance, Address: listener.Addr().String()}
	published, err := card.publish()
	if err != nil {
		return err
	}
	defer published.Close()
	if g.log, err = card.openLog(); err != nil {
		return err
	}
	found, err := os.ReadFile(filepath.Join(g.folder, FolderFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	g.value = string(found)
	g.log.Note(record.Entry{Kind: record.Wake, Instance: g.instance, Value: g.value, Detail: g.folder})
	go accept(listener, g.serve)
	fmt.Println("ready")

	for {
		if err := g.write(); err != nil {
			return err
		}
		select {
		case <-time.After(writeEvery):
		case <-signals:
			if g.shouldStop() {
				g.sayBye()
				return g.write()
			}
		}
	}
}

// write leaves the folder sound at every moment, since the wrapper may pause the game at any.
func (g *wrapped) write() error {
	call := g.log.Begin(record.Entry{Kind: record.Write, Instance: g.instance, Value: g.log.Unique(), Detail: g.value})
	draft := filepath.Join(g.folder, fmt.Sprint(os.Getpid(), ".draft"))
	final := filepath.Join(g.folder, FolderFile)
	if err := errors.Join(os.WriteFile(draft, []byte(call.Value), 0o600), os.Rename(draft, final)); err != nil {
		return err
	}
	g.value = call.Value
	g.log.End(call, record.OK)
	return nil
}

func (g *wrapped) serve(first Ask, in *json.Decoder, out *json.Encoder) {
	g.apply(first.Do)
	if first.Do != Enter {
		g.mu.Lock()
		defer g.mu.Unlock()
		// the asker notices
		_ = out.Encode(Answer{Players: slices.Sorted(maps.Keys(g.players)), Draining: g.draining.Load()})
	} else if first.Instance == g.instance || first.Instance == "" { // or the player was told of another game's port
		g.arrive(first.Player, out)
		_ = in.Decode(new(Ask)) // a player says nothing more until they leave
		g.depart(first.Player, out)
	}
}

func (g *wrapped) arrive(player string, out *json.Encoder) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.players[player] = out
	fmt.Println("joined", player)
	_ = out.Encode(Answer{Instance: g.instance, Visit: 1}) // a player who has gone is noticed by the reader
}

func (g *wrapped) depart(player string, out *json.Encoder) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.players[player] == out { // or they are back already
		delete(g.players, player)
		fmt.Println("left", player)
	}
}

func (g *wrapped) sayBye() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, out := range g.players {
		_ = out.Encode(Answer{Bye: "drain: SIGTERM"})
	}
}
