package auth_test

import (
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// newPasswords allows 3 guesses a player and 4 an address, on a clock that stands still.
func newPasswords() (p *auth.Passwords, computed *atomic.Int32) {
	p = auth.NewPasswords(config.Limits{GuessesPerMinute: 3, AddressGuessesPerMinute: 4}, func() time.Time { return time.Unix(1000, 0) })
	computed = new(atomic.Int32)
	p.Watch(time.Minute, func(string) { computed.Add(1) })
	return p, computed
}

func guess(hash, player, password string) auth.Guess {
	return auth.Guess{ProxyID: hash, Hash: hash, Player: player, Password: password, Address: "lan"}
}

func TestHash(t *testing.T) {
	p, computed := newPasswords()
	hash, err := p.Hash(t.Context(), "sesame")
	require.NoError(t, err)
	require.Regexp(t, `^\$argon2id\$v=19\$m=19456,t=2,p=1\$[\w+/]{22}\$[\w+/]{43}$`, hash)

	replica, _ := newPasswords()
	for _, p := range []*auth.Passwords{p, replica} {
		for _, password := range []string{"Sesame", "sesame", ""} {
			right, err := p.Matches(t.Context(), hash, password)
			require.NoError(t, err)
			require.Equal(t, password == "sesame", right)
		}
	}
	require.EqualValues(t, 1, computed.Load(), "a known password costs no argon2")

	for _, broken := range []string{"", "sesame", hash[:len(hash)-4], strings.Replace(hash, "t=2", "t=0", 1), strings.Replace(hash, "19456", "4000000000", 1)} {
		_, err := p.Matches(t.Context(), broken, "sesame")
		require.ErrorContains(t, err, "set the password again")
	}
	_, err = p.Hash(t.Context(), strings.Repeat("x", 257))
	require.ErrorContains(t, err, "256")

	require.Eventually(t, func() bool {
		var m runtime.MemStats
		runtime.ReadMemStats(&m)
		return m.HeapSys-m.HeapReleased < 19<<20
	}, time.Minute, 100*time.Millisecond, "the memory goes back to the system")
}

func TestGuessLimits(t *testing.T) {
	p, _ := newPasswords()
	hash := auth.CheapHash("sesame")
	try := func(player, password string) wire.Code {
		return world.CodeOf(p.Check(t.Context(), guess(hash, player, password)))
	}
	for range 3 {
		require.Equal(t, wire.WrongPassword, try("a", "no"))
	}
	refusal := world.AsRefusal(p.Check(t.Context(), guess(hash, "a", "sesame")))
	require.Equal(t, wire.RateLimited, refusal.Code, "a limited player learns nothing")
	require.Equal(t, 20*time.Second, refusal.RetryAfter)
	require.NoError(t, p.Check(t.Context(), guess(auth.CheapHash("x"), "a", "x")), "the limit is per proxy")

	for range 10 {
		require.Empty(t, try("newcomer", "sesame"))
	}
	require.Equal(t, wire.WrongPassword, try("b", "no"))
	require.Equal(t, wire.WrongPassword, try("c", "no"))
	require.Equal(t, wire.RateLimited, try("d", "no"), "the address has spent its share")
	require.Equal(t, wire.RateLimited, try("e", "sesame"), "a new token learns nothing")
	require.Empty(t, try("newcomer", "sesame"))
	elsewhere := guess(hash, "c", "sesame")
	elsewhere.Address = "home"
	for range 10 {
		require.NoError(t, p.Check(t.Context(), elsewhere), "right guesses are refunded")
	}
}

func TestConcurrentGuesses(t *testing.T) {
	for name, tc := range map[string]struct {
		player, password func(int) string
		want             map[wire.Code]int
		computed         int32
	}{
		"one player, right":   {always("a"), always("sesame"), map[wire.Code]int{"": 50}, 1},
		"a crowd, right":      {strconv.Itoa, always("sesame"), map[wire.Code]int{"": 50}, 1},
		"a crowd, same wrong": {strconv.Itoa, always("no"), map[wire.Code]int{wire.WrongPassword: 5, wire.RateLimited: 45}, 1},
		"one player's flood":  {always("a"), strconv.Itoa, map[wire.Code]int{wire.WrongPassword: 3, wire.RateLimited: 47}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			p, computed := newPasswords()
			hash, codes := auth.CheapHash("sesame"), make(chan wire.Code)
			for i := range 50 {
				go func() { codes <- world.CodeOf(p.Check(t.Context(), guess(hash, tc.player(i), tc.password(i)))) }()
			}
			got := map[wire.Code]int{}
			for range 50 {
				got[<-codes]++
			}
			require.Equal(t, tc.want, got)
			require.Equal(t, tc.computed, computed.Load())
		})
	}
}

func always(text string) func(int) string { return func(int) string { return text } }

func TestAFloodDelaysAnotherWorldByOneHash(t *testing.T) {
	p, _ := newPasswords()
	order, proceed := make(chan string, 21), make(chan struct{})
	p.Watch(time.Minute, func(password string) { <-proceed; order <- password })
	flooded, quiet := auth.CheapHash("x"), auth.CheapHash("quiet")
	await := func(lane, pool int) {
		require.Eventually(t, func() bool { l, q := p.Waiting(flooded); return l == lane && q == pool }, time.Minute, 20*time.Millisecond)
	}
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() { _, _ = p.Matches(t.Context(), flooded, strconv.Itoa(i)) })
	}
	await(20, 1)
	wg.Go(func() { _, _ = p.Matches(t.Context(), quiet, "quiet") })
	await(20, 2)
	proceed <- struct{}{}
	<-order
	await(19, 2)
	close(proceed)
	require.Equal(t, "quiet", <-order)
	wg.Wait()
	await(0, 0)
}

func TestABusyPoolRefusesAndChargesNothing(t *testing.T) {
	p, _ := newPasswords()
	known, cold := auth.CheapHash("known"), auth.CheapHash("cold")
	require.NoError(t, p.Check(t.Context(), guess(known, "a", "known")))
	started, proceed := make(chan struct{}, 2), make(chan struct{})
	p.Watch(10*time.Millisecond, func(string) { started <- struct{}{}; <-proceed })
	var wg sync.WaitGroup
	wg.Go(func() { _, _ = p.Matches(t.Context(), auth.CheapHash("x"), "x") })
	<-started

	for range 5 {
		refusal := world.AsRefusal(p.Check(t.Context(), guess(cold, "a", "cold")))
		require.Equal(t, wire.RateLimited, refusal.Code)
		require.Equal(t, time.Second, refusal.RetryAfter)
	}
	_, err := p.Hash(t.Context(), "new")
	require.Equal(t, wire.RateLimited, world.CodeOf(err))
	require.NoError(t, p.Check(t.Context(), guess(known, "a", "known")))
	close(proceed)
	wg.Wait()
	require.NoError(t, p.Check(t.Context(), guess(cold, "a", "cold")))
}
