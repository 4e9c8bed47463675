package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"strings"
	"time"

	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// ioTimeout is how long a player gets to bring a ticket, or to read a line.
const ioTimeout = 10 * time.Second

// purse is a player's save. It follows them from zone to zone.
type purse struct {
	Gold int `json:"gold"`
}

// miner is one player's connection. Their first line is their ticket, and each line gets one in answer.
type miner struct {
	server *game.Server
	conn   net.Conn
	lines  *bufio.Scanner
	visit  *game.Visit
	purse  purse
}

// servePlayer serves a player from their ticket to their last save.
func servePlayer(open context.Context, server *game.Server, conn net.Conn) {
	defer conn.Close()
	ctx, disconnect := context.WithCancelCause(open)
	defer disconnect(nil)
	context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) }) // ends a wait for a line

	m := &miner{server: server, conn: conn, lines: bufio.NewScanner(conn)}
	slow := time.AfterFunc(ioTimeout, func() { disconnect(errors.New("no ticket came")) })
	brought := m.lines.Scan()
	slow.Stop()
	if !brought {
		return
	}
	var err error
	if m.visit, err = server.Admit(ctx, m.lines.Text()); err != nil {
		m.say("bye: " + err.Error())
		return
	}
	go func() {
		select {
		case <-m.visit.Evicted():
			disconnect(errors.New(m.visit.EvictReason()))
		case <-ctx.Done():
		}
	}()

	leave, save, lastLine := server.Leave, game.PlayerSave{}, "bye: your save cannot be read, and is left as it is"
	if json.Unmarshal(m.visit.Data, &m.purse) == nil {
		if lastLine = m.play(ctx); lastLine == "" {
			leave = server.Dropped // which holds their seat
		}
		save.Data = m.purse
	}
	if err := leave(context.WithoutCancel(ctx), m.visit, save); err != nil {
		log.Printf("could not save %s: %v", m.visit.Player, err)
	}
	m.say(lastLine) // after the leave, so that their next game has no visit to wait for
}

// play returns the player's last line, or "" if their connection dropped.
func (m *miner) play(ctx context.Context) string {
	m.say(fmt.Sprintf("welcome to %s, %s: you have %d gold", m.server.Start().Zone, m.visit.Player, m.purse.Gold))
	for m.lines.Scan() {
		answer, err := "try dig, go ZONE or quit", error(nil)
		switch verb, zone, _ := strings.Cut(m.lines.Text(), " "); verb {
		case "dig":
			answer, err = m.dig(ctx)
		case "go":
			if answer, err = m.travel(ctx, zone); err == nil {
				return answer
			}
		case "quit":
			return "bye"
		}
		if err != nil {
			answer = "no: " + err.Error()
		}
		m.say(answer)
	}
	if ctx.Err() != nil {
		return "bye: " + context.Cause(ctx).Error()
	}
	return ""
}

func (m *miner) dig(ctx context.Context) (string, error) {
	m.purse.Gold++
	if err := m.server.SavePlayer(ctx, m.visit, game.PlayerSave{Data: m.purse}); err != nil {
		return "", err
	}
	record, err := raiseRecord(ctx, m.server, m.purse.Gold)
	return fmt.Sprintf("you have %d gold, and the record is %d", m.purse.Gold, record), err
}

// raiseRecord changes a save that all the world's instances share. Taking the greater is safe to repeat.
func raiseRecord(ctx context.Context, server *game.Server, gold int) (int, error) {
	for {
		saved, err := server.Load(ctx, wire.ScopeWorld, "record")
		if err != nil {
			return 0, err
		}
		var record int
		if err := json.Unmarshal(saved.Data, &record); err != nil || record >= gold {
			return record, err
		}
		_, err = server.Save(ctx, wire.ScopeWorld, "record", saved.Revision, gold)
		if !errors.Is(err, game.ErrConflict) {
			return gold, err
		}
	}
}

// travel needs no save first, since dig has made one.
func (m *miner) travel(ctx context.Context, zone string) (string, error) {
	seats, err := m.server.Travel(ctx, game.Trip{Zone: zone}, m.visit)
	return "travel " + seats.Connection.URL + " " + seats.Tickets[m.visit.Player], err
}

func (m *miner) say(line string) {
	_ = m.conn.SetWriteDeadline(time.Now().Add(ioTimeout))
	if _, err := fmt.Fprintln(m.conn, strings.ReplaceAll(line, "\n", " ")); err != nil {
		_ = m.conn.Close()
	}
}
