package seats

import "github.com/worldtree/worldtree/internal/infra/redis"

// keyNames are all the keys of a proxy, in the order in which keys.lua takes them.
var keyNames = [...]string{"access", "last", "closed", "players", "records", "index", "open", "deadlines"}

// key is what the names of a proxy's keys begin with. The braces put them in one slot of a cluster.
func (s *Seats) key(proxyID string) string { return s.prefix + "{" + proxyID + "}:" }

// declare names the keys that a call's script may use.
func (s *Seats) declare(c *call, in *redis.Call) {
	in.Key = s.key(c.proxyID)
	if c.script != nil && !c.ofProxy {
		return
	}
	keys := make([]string, len(keyNames))
	for n, name := range keyNames {
		keys[n] = in.Key + name
	}
	in.Key, in.MoreKeys = keys[0], keys[1:]
}
