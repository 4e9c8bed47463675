package auth

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"runtime"
	"runtime/debug"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	maxHashWait   = 5 * time.Second
	releaseAfter  = 300 * time.Millisecond
	maxRemembered = 10_000
)

// Passwords hashes and checks proxies' passwords, so that a flood of guesses slows nothing else.
type Passwords struct {
	players, addresses *Limiter
	// firsts gives each address one wrong guess a minute on each proxy, beyond its limit. So a guesser locks others at
	// the same address out of only the worlds that are being guessed at.
	firsts *Limiter
	// proven is the players who have given a hash's password, and so are not guessing.
	proven *lru.Cache[proof, struct{}]

	// A player's guesses go one at a time, and so do the computations of one hash: a flood on one
	// world then has a single place in the pool's queue. New hashes share a lane likewise.
	guessers, hashes, fresh, pool *lanes

	digestKey []byte
	right     *lru.Cache[string, digest] // by hash
	wrong     *lru.Cache[digest, struct{}]

	maxWait time.Duration
	derive  func(argonHash, string) []byte
	release *time.Timer
}

// digest stands for a password tried on a hash. It is useless without this process's key.
type digest [sha256.Size]byte

type proof struct{ player, hash string }

// Guess is one attempt at a proxy's password. Address comes from AddressKey.
type Guess struct {
	ProxyID, Hash, Password, Player, Address string
}

// NewPasswords returns a checker that hashes on at most half the cores.
func NewPasswords(limits config.Limits, now func() time.Time) *Passwords {
	workers := max(runtime.GOMAXPROCS(0)/2, 1)
	right, _ := lru.New[string, digest](maxRemembered) // Only a size below 1 fails.
	wrong, _ := lru.New[digest, struct{}](maxRemembered)
	proven, _ := lru.New[proof, struct{}](maxRemembered)
	// Argon2 leaves tens of megabytes behind, which an idle process would keep for minutes.
	release := time.AfterFunc(releaseAfter, debug.FreeOSMemory)
	release.Stop()
	return &Passwords{
		players: NewLimiter(limits.GuessesPerMinute, now), addresses: NewLimiter(limits.AddressGuessesPerMinute, now),
		firsts: NewLimiter(1, now), proven: proven,
		guessers: newLanes(1), hashes: newLanes(1), fresh: newLanes(workers), pool: newLanes(workers),
		digestKey: randomBytes(32), right: right, wrong: wrong,
		maxWait: maxHashWait, derive: argonHash.derive, release: release,
	}
}

// Hash returns a password's argon2id hash, as a PHC string.
func (p *Passwords) Hash(ctx context.Context, password string) (string, error) {
	if err := world.CheckPassword(password); err != nil {
		return "", err
	}
	wait, cancel := context.WithTimeout(ctx, p.maxWait)
	defer cancel()
	leave, ok := p.fresh.enter(wait, "")
	if !ok {
		return "", busy(ctx)
	}
	defer leave()
	h := newArgonHash()
	if h.key, ok = p.compute(wait, h, password); !ok {
		return "", busy(ctx)
	}
	hash := h.String()
	p.right.Add(hash, p.digest(hash, password))
	return hash, nil
}

// Matches reports whether hash is that of password. It counts against no limit: see Check.
func (p *Passwords) Matches(ctx context.Context, hash, password string) (bool, error) {
	return p.matches(ctx, time.Now().Add(p.maxWait), hash, password)
}

// Check judges a player's guess: nil, or a refusal with code wrong_password or rate_limited.
// Only a guess that proves wrong counts against the limits.
func (p *Passwords) Check(ctx context.Context, g Guess) error {
	if err := world.CheckPassword(g.Password); err != nil {
		return err
	}
	deadline := time.Now().Add(p.maxWait)
	player := g.ProxyID + "/" + g.Player
	leave, ok := p.guessers.enter(ctx, player)
	if !ok {
		return busy(ctx)
	}
	defer leave()

	if after, ok := p.players.Take(player); !ok {
		return limited(after, "too many wrong passwords")
	}
	right, err := p.judge(ctx, deadline, g)
	if right || err != nil {
		p.players.Refund(player)
		return err
	}
	return world.Refuse(wire.WrongPassword, "that is not this world's password; ask its owner")
}

// judge says whether a guess is right, if its address is within its limit. It counts by address and never by player,
// since a new guest token costs nothing. Past the limit a right guess is refused too, or the refusal would reveal that
// a guess is wrong.
func (p *Passwords) judge(ctx context.Context, deadline time.Time, g Guess) (right bool, err error) {
	if p.proven.Contains(proof{g.Player, g.Hash}) {
		return p.matches(ctx, deadline, g.Hash, g.Password)
	}
	first := g.ProxyID + "/" + g.Address
	untilRoom := func() time.Duration { return min(p.firsts.Wait(first), p.addresses.Wait(g.Address)) }
	after := untilRoom()
	if after == 0 {
		// Charging only afterwards lets any number of right guesses be under way at once.
		if right, err = p.matches(ctx, deadline, g.Hash, g.Password); err != nil {
			return false, err
		}
		if right {
			after = untilRoom()
		} else if _, free := p.firsts.Take(first); !free {
			after, _ = p.addresses.Take(g.Address)
		}
	}
	if after > 0 {
		return false, limited(after, "too many wrong passwords from this address")
	}
	if right {
		p.proven.Add(proof{g.Player, g.Hash}, struct{}{})
	}
	return right, nil
}

func (p *Passwords) matches(ctx context.Context, deadline time.Time, hash, password string) (bool, error) {
	d := p.digest(hash, password)
	if right, known := p.recall(hash, d); known {
		return right, nil
	}
	h, err := parseArgonHash(hash)
	if err != nil {
		return false, err
	}
	wait, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	leave, ok := p.hashes.enter(wait, hash)
	if !ok {
		return false, busy(ctx)
	}
	defer leave()
	// The caller ahead in the lane may have computed the answer.
	if right, known := p.recall(hash, d); known {
		return right, nil
	}
	key, ok := p.compute(wait, h, password)
	if !ok {
		return false, busy(ctx)
	}
	if !hmac.Equal(key, h.key) {
		p.wrong.Add(d, struct{}{})
		return false, nil
	}
	p.right.Add(hash, d)
	return true, nil
}

func (p *Passwords) recall(hash string, d digest) (right, known bool) {
	if want, ok := p.right.Get(hash); ok {
		return hmac.Equal(want[:], d[:]), true
	}
	return false, p.wrong.Contains(d)
}

func (p *Passwords) compute(wait context.Context, h argonHash, password string) (key []byte, ok bool) {
	leave, ok := p.pool.enter(wait, "")
	if !ok {
		return nil, false
	}
	defer leave()
	defer p.release.Reset(releaseAfter)
	return p.derive(h, password), true
}

func (p *Passwords) digest(hash, password string) digest {
	mac := hmac.New(sha256.New, p.digestKey)
	mac.Write([]byte(hash + "\x00" + password))
	return digest(mac.Sum(nil))
}

// busy explains a wait that ran out, or for which there was no room.
func busy(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return limited(time.Second, "too many passwords are being checked")
}

func limited(after time.Duration, why string) error {
	rounded := (after + time.Second - 1).Truncate(time.Second)
	refusal := world.Refuse(wire.RateLimited, "%s; try again in %s", why, rounded)
	refusal.RetryAfter = after
	return refusal
}
