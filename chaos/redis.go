//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/worldtree/worldtree/chaos/game"
	"github.com/worldtree/worldtree/internal/infra/redis"
)

// inventory lists every key, with its time to live and the seats that it records.
// An earlier release keeps each instance's seats in a set of their own.
var inventory = redis.NewScript(`
local keys = {}
for _, key in ipairs(redis.call('KEYS', '*')) do
  local base, name = key:match('(.*}:)(.*)')
  local seats = {}
  local function note(instance, player, deadlines, hold)
    seats[instance] = seats[instance] or {}
    seats[instance][player] = tonumber(redis.call('ZSCORE', base .. deadlines, hold) or 0) > tonumber(ARGV[1])
  end
  if name == 'index' then
    for _, member in ipairs(redis.call('ZRANGEBYLEX', key, '[members:', '(members;')) do
      local instance, player = member:match('^members:(.-)\t(.*)')
      note(instance, player, 'deadlines', 'hold:' .. player)
    end
    for _, member in ipairs(redis.call('ZRANGEBYLEX', key, '[unticketed:', '(unticketed;')) do
      local instance, player = member:match('^unticketed:(.-)\t%d%d%d%d%d%d%d(.*)')
      seats[instance][player] = false -- it is taken, even if a repeated join holds it too
    end
  elseif name and name:find('^members:') then
    for _, player in ipairs(redis.call('SMEMBERS', key)) do note(name:match(':(.*)'), player, 'holds', player) end
  end
  keys[key] = {ttl = redis.call('PTTL', key), seats = next(seats) and seats}
end
return next(keys) and cjson.encode(keys) or '{}'`)

// proxyInKey finds the id of the proxy that a key belongs to.
var proxyInKey = regexp.MustCompile(`\{([0-9a-f-]{36})\}:`)

// accepted is the replies to AUTH, one command and QUIT.
var accepted = regexp.MustCompile(`^\+OK\r\n(\+OK|:\d+)\r\n\+OK\r\n$`)

type redisKey struct {
	TTL   int64
	Seats seating
}

// seating says, by instance and player, whether a seat is held for somebody who may yet come.
// Otherwise it is taken, or has lapsed.
type seating map[string]map[string]bool

func (r *rig) redisKeys(ctx context.Context) (keys map[string]redisKey, err error) {
	client, err := redis.Connect(r.redis.URL())
	if err != nil {
		return nil, err
	}
	defer client.Close()
	call := &redis.Call{Script: inventory, Keys: []string{"any"}, Args: []any{time.Now().UnixMilli()}}
	client.Run(ctx, []*redis.Call{call})
	if call.Err != nil {
		return nil, call.Err
	}
	return keys, json.Unmarshal([]byte(call.Reply), &keys)
}

func seatsIn(keys map[string]redisKey) seating {
	seats := seating{}
	for _, key := range keys {
		maps.Copy(seats, key.Seats)
	}
	return seats
}

// auditKeys expects the seats to be those that the games report,
// and a sleeping proxy to have only keys that are about to expire.
func auditKeys(keys map[string]redisKey, awake map[string]bool, games map[string]running) (err error) {
	for name, key := range keys {
		parts := proxyInKey.FindStringSubmatch(name)
		if parts == nil || key.TTL >= 0 && key.TTL <= (10*time.Second).Milliseconds() {
			continue
		}
		if !awake[parts[1]] {
			err = errors.Join(err, fmt.Errorf("the Redis key %s is left over", name))
		}
		for instance := range key.Seats {
			if _, runs := games[instance]; !runs {
				err = errors.Join(err, fmt.Errorf("the Redis key %s has seats of instance %s, which does not run",
					name, instance))
			}
		}
	}
	seats := seatsIn(keys)
	for instance, g := range games {
		// Redis does not know who a wrapped game's players are, only how many.
		named := g.Kind != game.Wrapped
		var taken []string
		for player, held := range seats[instance] {
			if !held || named && slices.Contains(g.Players, player) {
				taken = append(taken, player)
			}
		}
		slices.Sort(taken)
		if len(taken) != len(g.Players) || named && !slices.Equal(taken, g.Players) {
			err = errors.Join(err, fmt.Errorf("Redis gives the seats of instance %s to %v, but it has %v",
				instance, taken, g.Players))
		}
	}
	return err
}

// tellRedis sends a command whose reply is of no interest, unless it is an error.
func (r *rig) tellRedis(ctx context.Context, command string) error {
	u, _ := url.Parse(r.redis.URL()) // made by localdb
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", u.Host)
	if err != nil {
		return err
	}
	defer conn.Close()
	password, _ := u.User.Password()
	fmt.Fprintf(conn, "AUTH %s\r\n%s\r\nQUIT\r\n", password, command)
	replies, err := io.ReadAll(conn)
	if err == nil && !accepted.Match(replies) {
		return fmt.Errorf("%s: Redis said %q", command, replies)
	}
	return err
}
