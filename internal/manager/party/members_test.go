package party_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// partyOf is empty for a player who is in none.
func partyOf(t *testing.T, w *worldtest.World, player string) wire.Party {
	t.Helper()
	p, err := w.Player(player).Party().Get(t.Context())
	if client.CodeOf(err) != wire.NotFound {
		require.NoError(t, err)
	}
	return p
}

// partyEvents listens as a player, and returns a function that waits for their next event of a type.
func partyEvents(t *testing.T, w *worldtest.World, player string) func(kind string) wire.Event {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	events, c := make(chan wire.Event, 1000), w.Player(player)
	go func() {
		for event, err := range c.Events(ctx) {
			if err == nil {
				events <- event
			}
		}
	}()
	next := func(kind string) wire.Event {
		for deadline := time.After(worldtest.Timeout); ; {
			select {
			case event := <-events:
				if event.Type == kind {
					return event
				}
			case <-deadline:
				t.Fatalf("%s heard no %s event", player, kind)
			}
		}
	}
	next(wire.EventHello)
	return next
}

func TestAPartyFormsChangesLeaderAndEnds(t *testing.T) {
	t.Parallel()
	w, ctx := worldtest.New(t, worldtest.Plain), t.Context()
	require.Equal(t, http.StatusNotFound, w.Do("GET", "/v1/party", w.Token(auth.Player, "ada"), nil).Status)
	require.Equal(t, http.StatusUnauthorized, w.Do("POST", "/v1/parties", "", nil).Status)
	p := w.FormParty("ada", "zed")
	for range 2 {
		joined, err := w.Player("bob").Party().Join(ctx, strings.ToLower(p.Code))
		require.NoError(t, err)
		require.Equal(t, wire.Party{ID: p.ID, Code: p.Code, Leader: "ada", Members: []string{"ada", "zed", "bob"}}, joined)
	}
	for _, code := range []string{"NOSUCHCODE", " "} {
		_, err := w.Player("bob").Party().Join(ctx, code)
		require.Equal(t, wire.NotFound, client.CodeOf(err))
	}
	for range 2 {
		require.Equal(t, http.StatusNoContent, w.Do("DELETE", "/v1/party", w.Token(auth.Player, "ada"), nil).Status)
	}
	require.Equal(t, "zed", partyOf(t, w, "bob").Leader)

	other := w.FormParty("zed")
	require.NotEqual(t, p.ID, other.ID)
	require.Equal(t, []string{"bob"}, partyOf(t, w, "bob").Members)
	_, err := w.Player("bob").Party().Join(ctx, other.Code)
	require.NoError(t, err)
	require.Equal(t, 1, w.Count(`SELECT count(*) FROM parties`))
}

func TestCreatingAPartyIsSafeToRepeat(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	require.Equal(t, w.FormParty("bob"), w.FormParty("bob"))
	create := func() {
		require.Equal(t, http.StatusCreated, w.Do("POST", "/v1/parties", w.Token(auth.Player, "ada"), nil, "Idempotency-Key", "one").Status)
	}
	create()
	p, err := w.Player("bob").Party().Join(t.Context(), partyOf(t, w, "ada").Code)
	require.NoError(t, err)
	create()
	require.Equal(t, p, partyOf(t, w, "ada"))
}

func TestAKickChangesThePartysCodeAndIsHeard(t *testing.T) {
	t.Parallel()
	w, ctx := worldtest.New(t, worldtest.Plain), t.Context()
	p := w.FormParty("ada", "bob", "cy/1")
	require.Equal(t, wire.Forbidden, client.CodeOf(w.Player("bob").Party().Kick(ctx, "cy/1")))
	require.Equal(t, wire.Invalid, client.CodeOf(w.Player("ada").Party().Kick(ctx, "ada")))
	require.Equal(t, wire.NotFound, client.CodeOf(w.Player("eve").Party().Kick(ctx, "bob")))
	bob, cy := partyEvents(t, w, "bob"), partyEvents(t, w, "cy/1")
	for range 2 {
		require.NoError(t, w.Player("ada").Party().Kick(ctx, "cy/1"))
	}
	// The events of the party's forming may still be on their way.
	w.Eventually("cy to hear of the kick", func() bool { return cy(wire.EventParty).Party == nil })
	var heard *wire.Party
	w.Eventually("bob to hear the new code", func() bool { heard = bob(wire.EventParty).Party; return heard.Code != p.Code })
	require.Equal(t, partyOf(t, w, "ada"), *heard)
	require.Equal(t, []string{"ada", "bob"}, partyOf(t, w, "ada").Members)
	_, err := w.Player("cy/1").Party().Join(ctx, p.Code)
	require.Equal(t, wire.NotFound, client.CodeOf(err))
}

func TestOnlyStaffActForAnotherPlayersParty(t *testing.T) {
	t.Parallel()
	w, ctx := worldtest.New(t, worldtest.Plain), t.Context()
	p, err := w.Service().PartyOf("ada").Create(ctx)
	require.NoError(t, err)
	p, err = w.Admin().PartyOf("bob").Join(ctx, p.Code)
	require.NoError(t, err)
	require.Equal(t, []string{"ada", "bob"}, p.Members)
	_, err = w.Player("eve").PartyOf("ada").Get(ctx)
	require.Equal(t, wire.Forbidden, client.CodeOf(err))
	require.Equal(t, wire.Forbidden, client.CodeOf(w.Player("bob").PartyOf("ada").Kick(ctx, "bob")))
	require.NoError(t, w.Service().PartyOf("ada").Kick(ctx, "bob"))
	require.Equal(t, []string{"ada"}, partyOf(t, w, "ada").Members)
}

func TestARushNeverOverfillsAParty(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	replicas := []*worldtest.Replica{w.Replica, w.AddReplica()}
	p := w.FormParty("ada")
	_, err := w.DB.Exec(t.Context(), `INSERT INTO party_members (party_id, player) SELECT $1, 'old' || n FROM generate_series(1, $2::int) n`, p.ID, world.MaxParty-6)
	require.NoError(t, err)
	errs := make([]error, 15)
	var rush sync.WaitGroup
	for n := range errs {
		c := replicas[n%2].Player(fmt.Sprint("p", n))
		rush.Go(func() { _, errs[n] = c.Party().Join(t.Context(), p.Code) })
	}
	rush.Wait()
	codes := map[wire.Code]int{}
	for _, err := range errs {
		codes[client.CodeOf(err)]++
	}
	require.Equal(t, map[wire.Code]int{"": 5, wire.PartyTooLarge: 10}, codes)
	require.Len(t, partyOf(t, w, "ada").Members, world.MaxParty)

	own := w.FormParty("bob", "cy")
	_, err = w.Player("bob").Party().Join(t.Context(), p.Code)
	require.Equal(t, wire.PartyTooLarge, client.CodeOf(err))
	require.Equal(t, own, partyOf(t, w, "bob"))
}

func TestPlayersWhoSwapPartiesAtOnceLeaveNoneEmpty(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	codes := []string{w.FormParty("ada").Code, w.FormParty("bob").Code}
	errs := make([]error, 48)
	var rush sync.WaitGroup
	for n := range errs {
		c := w.Player(fmt.Sprint("p", n%3)).Party()
		rush.Go(func() {
			switch n % 4 {
			case 2:
				_, errs[n] = c.Create(t.Context())
			case 3:
				errs[n] = c.Leave(t.Context())
			default:
				_, errs[n] = c.Join(t.Context(), codes[n%4])
			}
		})
	}
	rush.Wait()
	require.Equal(t, make([]error, len(errs)), errs)
	require.Equal(t, w.Count(`SELECT count(DISTINCT party_id) FROM party_members`), w.Count(`SELECT count(*) FROM parties`))
}

func TestAnAbandonedPartyIsClearedAway(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	w.FormParty("ada")
	used := w.FormParty("bob")
	age := func(days int) {
		_, err := w.DB.Exec(t.Context(), `UPDATE parties SET touched_at = touched_at - make_interval(days => $1)`, days)
		require.NoError(t, err)
	}
	age(29)
	partyOf(t, w, "bob")
	age(2)
	w.FormParty("cy")
	require.Empty(t, partyOf(t, w, "ada"))
	require.Equal(t, used, partyOf(t, w, "bob"))
}
