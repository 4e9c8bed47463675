-- Every script starts with records.lua, seating.lua and queue.lua, and must be safe to run twice. Most have their argument in arg.
--
-- The keys of one proxy, each behind KEYS[1]:
--   access        rev, cap          the proxy's revision and max_players
--   instances     id -> record      what each link last offered
--   cards         id -> line        what arrive.lua needs of that, without JSON to decode
--   open:ZONE     id by seats left under the soft cap, for the shards with room
--   shards:ZONE   ids               the instances on offer, full or not
--   members:ID    players           who takes or holds a seat in it; its size is the count
--   roster:ID     player -> visit   who is in it
--   unticketed:ID players           who takes the seats of its players without tickets, as a stack
--   closed:ID     a deadline        until which late renewals are ignored
--   claims        zone|claim -> id  whose dungeon is whose
--   players       player -> record  everybody who counts towards the cap
--   tickets       ticket -> player
--   holds         player by deadline
--   last          player|character -> area and shard
--   entries       leader -> record  who waits, alone or in a group
--   queued        player -> leader
--   line:ZONE     leader by arrival; line:* waits for room under the cap
--   lines         zone -> players waiting
--   polls         leader by deadline
--   meta          arrivals, demand, seen, reasons

local call, base, channel, now = redis.call, KEYS[1], ARGV[1], tonumber(ARGV[2])
local out = {}

local function get(hash, field)
  local text = call('HGET', base .. hash, field)
  return text and cjson.decode(text) or nil
end

local function put(hash, field, record)
  call('HSET', base .. hash, field, cjson.encode(record))
end

local function hint(kind, keys)
  local proxy = string.match(base, '{(.*)}')
  call('PUBLISH', channel, cjson.encode({kind = kind, keys = keys or {proxy}, proxy = proxy}))
end

local instances, players = {}, {}

local function instance(id)
  if instances[id] == nil then instances[id] = get('instances', id) or false end
  return instances[id] or nil
end

local function player(id)
  if not players[id] then players[id] = get('players', id) or {id = id, at = {}} end
  return players[id]
end

local function present(p)
  return p.hold or p.waits or next(p.at)
end

-- Set when a seat has come free, in an instance or under the cap.
local freed = false

local function keep(p)
  if present(p) then
    put('players', p.id, p)
  elseif call('HDEL', base .. 'players', p.id) == 1 then
    freed = true
  end
end

local access

-- Returns the revision and the cap, or nothing if Redis does not know them.
local function terms()
  access = access or call('HMGET', base .. 'access', 'rev', 'cap')
  return access[1] and tonumber(access[1]), access[2] and tonumber(access[2])
end

-- Raises the revision. A sleeping proxy's is kept only until every replica's cache has run out.
local function revise(rev, cap)
  local known = terms()
  if known and known >= rev then return end
  call('HSET', base .. 'access', 'rev', rev, 'cap', cap)
  if not known then call('PEXPIRE', base .. 'access', 10000) end
  access, freed = {rev, cap}, true
end

-- Expiry only collects the keys of an installation that has been abandoned.
local function prolong(...)
  for _, key in ipairs({...}) do call('PEXPIRE', base .. key, 3600000) end
end
