package checkgame

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// evictionWait is how long a real admission elsewhere waits for a leave.
	evictionWait = 1500 * time.Millisecond
	// slowAnswer is how long a save takes during the drain.
	slowAnswer = time.Second
)

// step returns what it saw, or what went wrong.
type step struct {
	name, needs, section string
	given                precondition
	run                  func(*check) (string, error)
}

var steps = []step{
	{"link", "", "connecting", needsNothing, (*check).link},
	{"ready", "link", "ready", needsNothing, (*check).ready},
	{"heartbeat", "ready", "heartbeat", needsGame, (*check).heartbeat},
	{"unknown-message", "heartbeat", "messages", needsGame, (*check).unknownMessage},
	{"admission", "heartbeat", "admit", needsGame, (*check).admission},
	{"bad-ticket", "admission", "admit", needsGame, (*check).badTicket},
	{"dropped-link", "admission", "redialling", needsPlayer, (*check).droppedLink},
	{"silent-link", "dropped-link", "redialling", needsPlayer, (*check).silentLink},
	{"eviction", "admission", "evict", needsPlayer, (*check).eviction},
	{"lost-request", "eviction", "redialling", needsPlayer, (*check).lostRequest},
	{"drain", "admission", "drain-and-done", needsPlayer, (*check).drain},
	{"exit", "drain", "drain-and-done", needsNothing, (*check).closeOver},
	{"close-4410", "ready", "connecting", needsGame, (*check).closeOver},
	{"status-410", "ready", "connecting", needsGame, (*check).dialOver},
}

// nothing makes the error of a wait in which nothing came.
func nothing(section, expected string, within time.Duration, remedy string) func() error {
	return func() error { return fault(section, expected, "none within "+within.String(), remedy) }
}

func (c *check) link() (string, error) {
	if err := c.launch(); err != nil {
		return "", err
	}
	m := c.manager
	late := nothing("connecting", "a WebSocket to "+wire.KeyURL+" + /v1/link", c.StartTimeout,
		"Read "+wire.KeyURL+" and "+wire.KeyToken+" from the environment, and dial. "+
			"A game that waits for the Agones SDK needs --sdk agones.")
	if err := c.await(c.StartTimeout, func() bool { return m.link != nil }, late); err != nil {
		return "", err
	}
	// An engine may load its map between the dial and its first frame.
	err := c.await(c.StartTimeout, func() bool { return m.link.hello != nil },
		nothing("hello", "hello first on every link", c.StartTimeout,
			"Send hello as soon as the link is open: the manager does not speak first."))
	return "it signed in with " + m.link.signIn + ", and said hello", err
}

func (c *check) ready() (string, error) {
	began := time.Now()
	err := c.await(c.StartTimeout, func() bool { return c.manager.link.ready },
		nothing("ready", "ready", c.StartTimeout,
			"Send ready once the map is loaded and the ports are open. No player gets a ticket before it."))
	return fmt.Sprintf("it came %s after start", since(began)), err
}

func since(t time.Time) time.Duration {
	return max(time.Since(t).Round(time.Millisecond), time.Millisecond)
}

// heartbeat wants two good intervals in a row. On a busy machine a heartbeat may be read late, which stretches one
// interval and shortens the next.
func (c *check) heartbeat() (string, error) {
	if err := c.heartbeats(1); err != nil {
		return "", err
	}
	var gap time.Duration
	for good, bad := 0, 0; bad < 3; {
		last := time.Now()
		if err := c.heartbeats(1); err != nil {
			return "", err
		}
		good++
		if took := since(last); took >= 2*heartbeat {
			good, bad, gap = 0, bad+1, took
		} else if good == 2 {
			return "they keep to heartbeat_seconds", nil
		}
	}
	return "", fault("", "a heartbeat every heartbeat_seconds, which start gave as 1",
		"one every "+gap.Round(time.Second).String(),
		"Take the interval from start: it follows the manager's link_timeout.")
}

func (c *check) unknownMessage() (string, error) {
	c.manager.send(map[string]string{"type": "from_a_newer_manager", "padding": strings.Repeat("x", 256<<10)})
	// Heartbeats that were on their way say nothing about it.
	if err := c.await(heartbeat, func() bool { return false }, func() error { return c.heartbeats(2) }); err != nil {
		return "", err
	}
	// A game that redials at once has heartbeats all the same.
	linkKept := func() bool { return c.manager.lost == nil }
	return "it ignored 256 KiB of a type that it does not know", c.await(time.Minute, linkKept, c.unexpectedFault)
}

func (c *check) admission() (string, error) {
	p, err := c.bringTicket(true)
	if err != nil {
		return "", err
	}
	c.inside = p
	if listed, err := c.awaitRoster(p.Presence, true); err != nil {
		return "", err
	} else if !listed {
		return "", omitted(c.manager.roster, p,
			"Add a player to the roster when admitted comes. The manager ends a visit that a roster leaves out.")
	}
	return p.Player + "'s ticket came in admit, and the roster lists the visit", nil
}

func omitted(roster message, p *player, remedy string) error {
	expected := fmt.Sprintf(`the roster to list {"player":%q,"visit":%d}`, p.Player, p.Visit)
	return fault(kinds[roster.Type].section, expected, roster.String(), remedy)
}

func (c *check) badTicket() (string, error) {
	p, err := c.bringTicket(false)
	if err == nil {
		err = c.disconnected(p, "bad_ticket",
			"Close the player's connection when their admit is refused. Otherwise anybody can play without a seat.")
	}
	if err == nil {
		err = c.heartbeats(1) // which must not list the refused player
	}
	return "its holder was turned away", err
}

func (c *check) droppedLink() (string, error) {
	c.manager.refusals = 1
	c.manager.cut()
	err := c.relinks(c.inside, c.Timeout,
		"Redial whenever the link drops, for as long as it takes. Give up only on 410 or 4410.")
	if err == nil {
		err = c.heartbeats(2) // long enough to see a player dropped
	}
	return "it redialled past a 503, with hello, the roster and ready", err
}

func (c *check) silentLink() (string, error) {
	c.manager.link.dead = true
	return "it redialled when its heartbeats went unanswered", c.relinks(c.inside, 4*heartbeat+c.Timeout,
		"Redial when three heartbeats in a row go unanswered. A connection can die without closing.")
}

// relinks expects a new link whose hello lists p, and then ready.
func (c *check) relinks(p *player, timeout time.Duration, remedy string) error {
	m, old, dials := c.manager, c.manager.link, c.manager.dials
	if err := c.await(timeout, func() bool { return m.link != old && m.link.hello != nil }, func() error {
		came := "no dial"
		if m.link != old {
			came, remedy = "a link with no hello", "Send hello first on every link, not only on the first."
		} else if m.dials > dials {
			came = "one dial, which got 503, and no other"
		}
		return fault("", "a new link and its hello", came+" within "+timeout.String(), remedy)
	}); err != nil {
		return err
	}
	if !m.lists(p.Presence) {
		return omitted(m.roster, p,
			"Keep the roster across links. It lists each visit until its leave has been answered.")
	}
	return c.await(c.Timeout, func() bool { return m.link.ready },
		nothing("", "ready again on the new link", c.Timeout,
			"Send ready after every hello once the game is ready: the first may have been lost."))
}

// evict returns once the player's leave has come. That and any repeat of it are held.
func (c *check) evict(p *player) (message, error) {
	c.inside = nil
	c.manager.hold = func(m message) bool { return m.leaves(p.Presence) }
	c.manager.send(wire.Evict{
		Header: wire.Header{Type: "evict"}, Player: p.Player, Visit: p.Visit, Reason: "signed_in_elsewhere",
	})
	expected := fmt.Sprintf("a leave for visit %d of %s after evict", p.Visit, p.Player)
	return c.nextHeld(nothing("evict", expected, c.Timeout,
		"On evict, disconnect the player and send leave with their data at once, or they lose what they did here."))
}

func (c *check) nextHeld(late func() error) (next message, err error) {
	m := c.manager
	if err = c.await(c.Timeout, func() bool { return len(m.held) > 0 }, late); err == nil {
		next, m.held = m.held[0], m.held[1:]
	}
	return next, err
}

// answerLeave answers a held leave, and expects the player to be gone from the roster.
func (c *check) answerLeave(p *player, leave message) error {
	m := c.manager
	m.hold, m.held = nil, nil
	m.fail(m.answer(leave))
	if gone, err := c.awaitRoster(p.Presence, false); err != nil || gone {
		return err
	}
	return fault("leave", p.Player+" to be out of the roster after left", m.roster.String(),
		"Remove a player from the roster once their leave is answered. Until then they fill a seat.")
}

func (c *check) eviction() (string, error) {
	m, p := c.manager, c.inside
	earlier := wire.Presence{Player: p.Player, Visit: p.Visit - 1}
	m.visits[earlier] = false
	m.send(wire.Evict{
		Header: wire.Header{Type: "evict"}, Player: earlier.Player, Visit: earlier.Visit,
		Reason: "signed_in_elsewhere",
	})
	if err := c.heartbeats(2); !c.game.ended() && (!m.visits[p.Presence] || p.peer != nil && p.ended()) {
		expected := fmt.Sprintf("%s to stay on visit %d when visit %d is evicted", p.Player, p.Visit, earlier.Visit)
		return "", fault("", expected, "they were put out",
			"Match visit as well as player: an evict may be for a visit before the one that you have.")
	} else if err != nil {
		return "", err
	}

	began := time.Now()
	leave, err := c.evict(p)
	if err != nil {
		return "", err
	}
	detail := fmt.Sprintf("%s was disconnected, and leave came after %s", p.Player, since(began))
	if since(began) > evictionWait {
		detail += fmt.Sprintf("; hurry it, as an admission elsewhere waits only %s", evictionWait)
	}
	if leave.ID != nil {
		if err := c.heartbeats(1); err != nil {
			return "", err
		}
		if !m.lists(p.Presence) {
			return "", omitted(m.roster, p,
				"Keep a player in the roster until left comes, or a heartbeat may end the visit before its last save.")
		}
	}
	if err := c.answerLeave(p, leave); err != nil {
		return "", err
	}
	return detail, c.disconnected(p, "evict",
		"Close the player's connection on evict. Otherwise they are in two places at once.")
}

func (c *check) lostRequest() (string, error) {
	m, p := c.manager, c.inside
	leave, err := c.evict(p)
	if err != nil {
		return "", err
	}
	if leave.ID == nil {
		return "", fault("leave", "an id in leave", leave.String(),
			"Give leave an id. Without one no left comes, and you cannot know that the player's last save arrived.")
	}
	m.cut()
	m.held = nil
	if err := c.relinks(p, c.Timeout, "Redial whenever the link drops."); err != nil {
		return "", err
	}
	if leave, err = c.nextHeld(nothing("", "the unanswered leave to be sent again on the new link", c.Timeout,
		"Keep each request until it is answered, and send it again after hello. "+
			"Otherwise a manager's restart loses saves.")); err != nil {
		return "", err
	}
	m.refuse(leave, wire.Unavailable, "the database is unavailable; try again shortly")
	if leave, err = c.nextHeld(nothing("errors", "the leave to be sent again after the error unavailable", c.Timeout,
		"Repeat a request that gets unavailable, after a pause. "+
			"Otherwise a database's restart loses saves.")); err != nil {
		return "", err
	}
	return "a leave was sent again after a dropped link, and after unavailable", c.answerLeave(p, leave)
}

func (c *check) drain() (string, error) {
	m, p, began := c.manager, c.inside, time.Now()
	c.inside = nil
	// Only the first saves are slow, so that a game with many can finish.
	saves := 0
	m.hold = func(heard message) bool {
		if heard.Type == "save" {
			saves++
			return saves <= 2
		}
		return heard.Type == "done" || heard.Type == "leave" && heard.ID != nil
	}
	seconds := int(c.Drain.Seconds())
	m.send(wire.Drain{Header: wire.Header{Type: "drain"}, Reason: "check-game", Seconds: seconds})
	isDone := func(held message) bool { return held.Type == "done" }
	if err := c.await(time.Duration(seconds)*time.Second, func() bool {
		if slices.ContainsFunc(m.held, isDone) {
			return true
		}
		for len(m.held) > 0 && time.Since(m.held[0].at) > slowAnswer {
			m.fail(m.answer(m.held[0]))
			m.held = m.held[1:]
		}
		return false
	}, func() error {
		return fault("", fmt.Sprintf("done within the drain's %d seconds", seconds), "none by the deadline",
			"On drain, save, send each player's leave, and send done once those are answered. "+
				"After the deadline the game is killed.")
	}); err != nil {
		return "", err
	}
	switch {
	case !isDone(m.held[0]):
		return "", fault("", "done only after every save and leave is answered",
			"done while this had no answer: "+m.held[0].String(),
			"Wait for saved and left before you send done. "+
				"A save can be refused, and after done it cannot be sent again.")
	case m.held[0].body.(*wire.Done).Failed:
		return "", fault("", "done with everything saved", m.held[0].String(),
			"On drain, save, send each player's leave, and send done once those are answered.")
	case m.visits[p.Presence]:
		return "", fault("", "a leave for "+p.Player+" before done", "done while they were still in",
			"On drain, send each player's leave with their data, and wait for left.")
	}
	return fmt.Sprintf("%s left, the answers were awaited, and done came after %s", p.Player, since(began)), nil
}

func (c *check) closeOver() (string, error) {
	c.manager.finish()
	return c.exits("the close code 4410")
}

// dialOver ends the instance while the game has no link.
func (c *check) dialOver() (string, error) {
	m, dials := c.manager, c.manager.dials
	m.over = true
	m.cut()
	if err := c.await(c.Timeout, func() bool { return m.dials > dials },
		nothing("redialling", "a new dial after the link dropped", c.Timeout,
			"Redial whenever the link drops.")); err != nil {
		return "", err
	}
	return c.exits("its redial was refused with 410, or with 4410 after auth")
}

func (c *check) exits(after string) (string, error) {
	c.inside = nil
	if err := c.await(c.Timeout, c.game.ended, func() error {
		return fault("", "the game to exit after "+after, "it still ran after "+c.Timeout.String(),
			"410 and 4410 mean that the instance is over: stop redialling, and exit.")
	}); err != nil {
		return "", err
	}
	status, _, _ := strings.Cut(c.game.how, ": ")
	return fmt.Sprintf("it ended after %s (%s)", after, status), nil
}
