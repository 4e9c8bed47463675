package wrapper

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/worldtree/worldtree/internal/host/gamequery"
	"github.com/worldtree/worldtree/internal/host/proctree"
	"github.com/worldtree/worldtree/internal/world"
)

const (
	// A game that starts is looked at after firstPoll, and then less and less often.
	firstPoll, lastPoll = 5 * time.Millisecond, 250 * time.Millisecond
	queryEvery          = 2 * time.Second
	queryTimeout        = time.Second
	// queryLost is how long a count outlasts its game's last answer. A hung game then falls asleep.
	queryLost = 2 * time.Minute
)

// watch follows what does not show in the game's output, until it has ended.
func (g *Game) watch() {
	w := g.launch.Build.Wrap
	switch ready := w.Ready; {
	case w.API:
		select {
		case <-g.launch.api.Ready():
			g.setReady()
		case <-g.life.Done():
		}
	case ready.Port != "":
		port, protocol := g.launch.Ports[ready.Port], g.launch.Build.Ports[ready.Port].Protocol
		g.await(func() bool { return proctree.Listening(port, protocol) })
	case ready.Query:
		g.await(func() bool { return g.query() == nil })
	case ready.Agones:
		g.await(func() bool { return closed(g.sdk.Ready()) })
	default:
		g.await(func() bool { return closed(g.ready) })
	}
	switch {
	case w.Players.Query != nil:
		g.followQuery()
	case w.Players.Agones != nil:
		for g.sleep(lastPoll) {
			if list := w.Players.Agones.List; list != "" {
				names := g.sdk.List(list)
				g.players.set(len(names), names)
			} else {
				g.players.set(int(g.sdk.Count(w.Players.Agones.Counter)), nil)
			}
		}
	}
}

func (g *Game) await(ready func() bool) {
	for began := time.Now(); !ready(); {
		if !g.sleep(min(firstPoll+time.Since(began)/20, lastPoll)) {
			return
		}
	}
	g.setReady()
}

// sleep reports whether the game still runs.
func (g *Game) sleep(d time.Duration) bool {
	select {
	case <-g.life.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (g *Game) query() error {
	q := g.launch.Build.Wrap.Players.Query
	ctx, cancel := context.WithTimeout(g.life, queryTimeout)
	defer cancel()
	status, err := gamequery.Ask(ctx, q.Protocol, g.launch.address(q.Port))
	if err == nil {
		g.players.set(status.Players, status.Names)
	}
	return err
}

func (g *Game) followQuery() {
	for answered, warned := time.Now(), false; g.sleep(queryEvery); {
		err := g.query()
		switch {
		case err == nil:
			answered, warned = time.Now(), false
		case time.Since(answered) > queryLost:
			g.players.set(0, nil)
		case !warned && time.Since(answered) > 3*queryEvery && !closed(g.ended):
			warned = true
			g.launch.Log.Warn("the game does not answer wrap.players.query, so its count is out of date", "error", err)
		}
	}
}

// Awaited says what a game that is not ready has failed to show.
func (g *Game) Awaited() string {
	switch ready := g.launch.Build.Wrap.Ready; {
	case g.launch.api != nil:
		return "the game did not send ready to the local API"
	case ready.Port != "":
		return fmt.Sprintf("port %s (%d) was not opened", ready.Port, g.launch.Ports[ready.Port])
	case ready.Query:
		return "the query got no answer"
	case ready.Agones:
		return "the game did not call the Agones SDK's Ready"
	}
	return "no line matched wrap.ready.log"
}

// notReady ends with as many of the game's last lines as a reason holds.
func (g *Game) notReady() error {
	missed := g.Awaited() + " within start_timeout"
	last := []rune(strings.Join(g.LastLines(), " | "))
	if len(last) == 0 {
		return fmt.Errorf("%s, and the game printed nothing", missed)
	}
	const ownWords = 100
	return fmt.Errorf("%s; its last lines: %s", missed, string(last[max(len(last)-(world.MaxReason-ownWords), 0):]))
}
