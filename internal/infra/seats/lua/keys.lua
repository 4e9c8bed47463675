-- Every script of a proxy starts with this, and uses no key but these. Each must be safe to run twice.
--
-- The first three stand alone, and losing one costs a query or a refused ticket:
--   ACCESS     rev, cap, void                     the proxy's revision, max_players and access revision
--   LAST       player|character -> area and shard
--   CLOSED     instance by deadline               until which late renewals are ignored
--
-- The other five refer to each other, so they exist together or not at all:
--   PLAYERS    player -> record                   everybody who counts towards the cap
--   RECORDS    a hash of all other records        see records.lua
--   INDEX      many ordered sets in one           see records.lua
--   OPEN       instance by score                  the shards with room; see ZONE_SPAN
--   DEADLINES  hold:PLAYER and place:LEADER by deadline
local ACCESS, LAST, CLOSED, PLAYERS, RECORDS, INDEX, OPEN, DEADLINES = unpack(KEYS)
local channel, now = ARGV[1], tonumber(ARGV[2])

-- Each zone has this many scores of OPEN. A shard's is its zone's origin plus its seats left under the soft cap,
-- which may be negative.
local ZONE_SPAN = 10000000

-- Redis serves nobody else while a script runs. So a loop whose length users choose stops once the script has made
-- about BUDGET calls, which takes some 10 ms, and leaves the rest to another run.
local BUDGET, spent, redis_call = 2500, 0, redis.call

local function call(...)
  spent = spent + 1
  return redis_call(...)
end

local function exhausted()
  return spent >= BUDGET
end

local function hint(kind, keys)
  local proxy = string.match(ACCESS, '{(.*)}')
  call('PUBLISH', channel, cjson.encode({kind = kind, keys = keys or {proxy}, proxy = proxy}))
end

local function destroy()
  call('UNLINK', PLAYERS, RECORDS, INDEX, OPEN, DEADLINES)
end

-- If only some of the five are left, Redis has evicted or lost the others. The rest are dropped too, and the proxy
-- recovers as from an emptied Redis: a pass has the links renew their instances, and those who wait join again.
local found = call('EXISTS', PLAYERS, RECORDS, INDEX, OPEN, DEADLINES)
local exists, damaged = found == 5, found > 0 and found < 5
if damaged then
  destroy()
  hint('moved')
end

-- Keys that no pass or link has seen last a little longer than a place in the queue, since their proxy may never wake.
-- The others expire only in an installation that has been abandoned.
local UNSEEN_LIFE, LIFE = 40000, 3600000

local function prolong(life, ...)
  for _, key in ipairs({PLAYERS, RECORDS, INDEX, OPEN, DEADLINES, ...}) do call('PEXPIRE', key, life) end
end

-- Comes before the first write to the five. Redis deletes an empty key, which would look like a loss, so each gets
-- a placeholder.
local function create()
  if exists then return end
  exists = true
  call('HSET', PLAYERS, '', '')
  call('HSET', RECORDS, '', '')
  call('ZADD', INDEX, '0', '')
  call('ZADD', OPEN, '0', '')
  call('ZADD', DEADLINES, '+inf', '')
  prolong(UNSEEN_LIFE)
end

local function population()
  return exists and call('HLEN', PLAYERS) - 1 or 0
end

