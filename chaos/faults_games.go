//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/chaos/game"
	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// roomyDrain is ample for a last save, yet ends before a fault that outlasts link_timeout does.
const roomyDrain = 10 * time.Second

// pickGame picks a game of a kind that has players, and records that they may be thrown out of it.
func (s injector) pickGame(kind game.Kind) (card game.Card, err error) {
	err = s.until(func(context.Context) error {
		cards := slices.DeleteFunc(game.Running(s.records()), func(c game.Card) bool { return c.Kind != kind })
		if len(cards) > 0 {
			card = cards[s.random.IntN(len(cards))]
			if state, err := card.Tell(game.Who); err == nil && len(state.Players) > 0 {
				s.log.Note(record.Entry{Kind: record.Fault, Value: s.name, Instance: card.Instance})
				return nil
			}
		}
		return fmt.Errorf("no %s game has had a player for a minute", kind)
	})
	return card, err
}

// eachKind harms one game of each kind that has players. A signal or an order fails only if the game has just ended.
func (s injector) eachKind(harm func(game.Card) error) error {
	for _, kind := range []game.Kind{game.Linked, game.Registered, game.Wrapped} {
		card, err := s.pickGame(kind)
		if err != nil {
			return err
		}
		if err := harm(card); err != nil {
			return err
		}
	}
	return nil
}

// linkHolder is the process that speaks to the manager for a game.
func linkHolder(card game.Card) int {
	if card.Kind == game.Wrapped {
		return card.Parent
	}
	return card.PID
}

func (s injector) killGames() error {
	return s.eachKind(func(card game.Card) error { _ = syscall.Kill(card.PID, syscall.SIGKILL); return nil })
}

func (s injector) killWrapper() error {
	card, err := s.pickGame(game.Wrapped)
	if err == nil {
		_ = syscall.Kill(card.Parent, syscall.SIGKILL) // it may have ended just now
	}
	return err
}

// freezeGames never resumes them. A wrapped game plays on, and writes to its folder, under its frozen wrapper.
func (s injector) freezeGames() error {
	return s.eachKind(func(card game.Card) error {
		_ = syscall.Kill(linkHolder(card), syscall.SIGSTOP)
		if card.Kind == game.Registered {
			go s.killOnceOver(s.ctx, card)
		}
		return nil
	})
}

// cutOffGames disconnects games from the manager while their players go elsewhere,
// and then reconnects them, with stale saves to send.
func (s injector) cutOffGames() error {
	var cut []game.Card
	set := func(card game.Card, order string, signal syscall.Signal) {
		if card.Kind == game.Wrapped {
			_ = syscall.Kill(card.Parent, signal)
		} else {
			_, _ = card.Tell(order)
		}
	}
	err := s.eachKind(func(card game.Card) error {
		set(card, game.CutOff, syscall.SIGSTOP)
		cut = append(cut, card)
		return nil
	})
	s.wait(6*time.Second, 9*time.Second)
	for _, card := range game.Running(s.records()) {
		if slices.Contains(cut, card) {
			set(card, game.Restore, syscall.SIGCONT)
		}
	}
	return err
}

func (s injector) ignoreDrains() error {
	return s.eachKind(func(card game.Card) error {
		_, _ = card.Tell(game.Deafen)
		if card.Kind == game.Registered {
			go s.killOnceOver(s.ctx, card)
		}
		return s.archive(card, nil)
	})
}

// archive stops the collection that a game is in.
func (s injector) archive(card game.Card, drain *wire.Duration) error {
	return s.retry(s.ctx, func(ctx context.Context) error {
		i, err := s.admin.Instance(ctx, card.Instance)
		if err == nil {
			s.log.Note(record.Entry{Kind: record.Stop, Collection: i.CollectionID})
			_, err = s.admin.Archive(ctx, i.CollectionID, wire.Stop{Reason: "chaos", Drain: drain}, 0)
		}
		return err
	})
}

// killServers kills half of the registered servers, of which some wait in the pool.
func (s injector) killServers() error {
	for _, n := range s.random.Perm(len(s.servers))[:len(s.servers)/2] {
		process := s.servers[n].process.Load()
		_ = process.Signal(syscall.SIGSTOP) // so that it takes no instance that the record would miss
		for _, card := range game.Running(s.records()) {
			if card.PID == process.Pid {
				s.log.Note(record.Entry{Kind: record.Fault, Value: s.name, Instance: card.Instance})
			}
		}
		process.Kill()
	}
	return nil
}

// beginDrains archives a linked world and a wrapped one, and returns between the drains and the last saves,
// which must succeed.
func (s injector) beginDrains() (cards []game.Card, _ error) {
	for _, code := range []string{permanentWorlds[s.random.IntN(len(permanentWorlds))], "cabin"} {
		card, err := s.gameOf(code)
		if err != nil {
			return nil, err
		}
		cards = append(cards, card)
	}
	for _, card := range cards {
		_, _ = card.Tell(game.Delay) // it may have ended just now
		s.log.Note(record.Entry{Kind: record.Drain, Value: s.name, Instance: card.Instance})
		if err := s.archive(card, new(wire.Duration(roomyDrain))); err != nil {
			return nil, err
		}
	}
	playing := func(card game.Card) bool {
		state, err := card.Tell(game.Who)
		return err == nil && !state.Draining
	}
	for late := time.Now().Add(5 * time.Second); time.Now().Before(late) && slices.ContainsFunc(cards, playing); {
		s.wait(0, 100*time.Millisecond)
	}
	return cards, nil
}

// gameOf returns a game of a world that has players, once there is one.
func (s injector) gameOf(code string) (card game.Card, err error) {
	err = s.until(func(ctx context.Context) error {
		instances, err := client.Collect(s.admin.Instances(ctx, client.Filter{Proxy: code, State: wire.Ready}), 0)
		for _, card = range game.Running(s.records()) {
			occupied := func(i wire.Instance) bool { return i.ID == card.Instance && i.Players > 0 }
			if slices.ContainsFunc(instances, occupied) {
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("the world %s has had no player for a minute", code))
	})
	return card, err
}
