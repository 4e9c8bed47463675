//go:build unix

package game

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// EnvDir names the run's folder, in which a game writes its record and its Card.
const EnvDir = "CHAOS_DIR"

// Kind is a way in which a game takes part. It is also the argument that runs one.
type Kind string

// The kinds.
const (
	Linked     Kind = "linked"     // a provider starts it
	Registered Kind = "registered" // it registers itself, and is claimed
	Wrapped    Kind = "wrapped"    // it knows only its folder
	Greedy     Kind = "greedy"     // it has no players, and takes all that it can
)

// Programs has the whole life of a process of each kind.
var Programs = map[Kind]func() error{
	Linked: runLinked, Registered: runRegistered, Wrapped: runWrapped, Greedy: runGreedy,
}

// What a player may ask, after Enter.
const (
	Enter  = "enter"
	Save   = "save"
	Build  = "build" // changes the world's save
	Travel = "travel"
	Leave  = "leave"
	// These are for a realm, where a Travel may also name a Proxy.
	Trade = "trade"
	Loot  = "loot"
)

// What the run itself may ask.
const (
	Who     = "who"
	CutOff  = "cut_off"
	Restore = "restore"
	Deafen  = "deafen" // it will ignore a drain, its own end and SIGTERM
	Delay   = "delay"  // it will wait for drainDelay before its last save
	Upload  = "upload" // it stores LargeKey, unless the world has it
)

// drainDelay lets a fault begin between a drain and the last save.
const drainDelay = 2 * time.Second

// Ask is a line of JSON to the game. A wrapped game takes its own Instance in place of a Ticket.
type Ask struct{ Do, Player, Ticket, Instance, Zone, Proxy string }

// Answer is a line of JSON from the game. One with Bye is not asked for, and is the last.
type Answer struct {
	Bye, Refused         string
	Collection, Instance string
	Visit                int64
	Tickets              *wire.Tickets
	Players              []string
	Draining             bool
	// Unanswered is when the oldest call that still waits for the manager was made.
	Unanswered time.Time
}

// Card says where a game is.
type Card struct {
	Kind              Kind
	Instance, Address string
	// Parent is the wrapper of a wrapped game.
	PID, Parent int
}

// publish writes a card, and locks it for as long as the file is open. A pid alone could be somebody else's by now.
func (c Card) publish() (*os.File, error) {
	c.PID, c.Parent = os.Getpid(), os.Getppid()
	file, err := os.CreateTemp(os.Getenv(EnvDir), "draft")
	if err != nil {
		return nil, err
	}
	err = errors.Join(syscall.Flock(int(file.Fd()), syscall.LOCK_EX), json.NewEncoder(file).Encode(c))
	return file, errors.Join(err, os.Rename(file.Name(), file.Name()+".card"))
}

func (c Card) openLog() (*record.Log, error) {
	return record.Open(os.Getenv(EnvDir), fmt.Sprint(c.Kind, "-", c.Instance, "-", os.Getpid()))
}

// Running returns the cards of the games whose processes are alive, and serve an instance.
func Running(dir string) (cards []Card) {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.card"))
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			continue // removed just now
		}
		var c Card
		if syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil {
			os.Remove(path)
		} else if json.NewDecoder(file).Decode(&c) == nil {
			cards = append(cards, c)
		}
		file.Close()
	}
	return cards
}

// Tell asks one thing of the game.
func (c Card) Tell(do string) (a Answer, err error) {
	conn, err := net.DialTimeout("tcp", c.Address, time.Second)
	if err != nil {
		return a, err
	}
	defer conn.Close()
	err = errors.Join(conn.SetDeadline(time.Now().Add(2*time.Second)),
		json.NewEncoder(conn).Encode(Ask{Do: do}), json.NewDecoder(conn).Decode(&a))
	return a, err
}
