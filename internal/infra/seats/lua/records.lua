-- Reading and writing. What a run has read it remembers, so all changes go through the functions here.
--
-- The fields of RECORDS:
--   instance:ID        what its link last said of it
--   offer:ID           what its players are told: where it is
--   used:ID            how many members it has
--   origin:ZONE        the middle of the zone's scores in OPEN; zones counts them
--   claim:ZONE|CLAIM   the dungeon that is theirs
--   ticket:TICKET      its player
--   entry:LEADER       who waits, alone or in a group
--   queued:PLAYER      their leader
--   waiting:LINE       how many players are in it
--   sweep              how far void places and tickets have been removed
--   arrivals, demand, seen, reasons
--
-- The sets of INDEX. Each member is a set's name, a tab and an item, and all have the score 0, so a set is a range:
--   instances          ids
--   shards:ZONE        the ids on offer, full or not; dungeons:ZONE is the same for claimed instances
--   members:ID         the players who take or hold a seat in it
--   roster:ID          who is in it, with their visit
--   unticketed:ID      who takes the seats of its players without tickets, as a stack
--   lines              the zones that somebody waits for, and * if somebody waits for room under the cap
--   line:LINE          the leaders, each after their arrival's number
--   travels            the leaders who wait to travel
--   unserved           the lines that a script had no time to give freed seats to

local GATE = '*'

-- What the run replies. due asks for a pass, and more for another run.
local out = {due = damaged or nil}

-- The lines for which a seat may have come free, in an instance or under the cap.
local freed = {}

local function decode(text)
  if not text then return nil end
  spent = spent + #text / 200 -- as long as a call takes
  return cjson.decode(text)
end

local function get(field)
  return decode(call('HGET', RECORDS, field))
end

local function put(field, record)
  call('HSET', RECORDS, field, cjson.encode(record))
end

local function add(set, item)
  return call('ZADD', INDEX, '0', set .. '\t' .. item) == 1
end

local function remove(set, item)
  return call('ZREM', INDEX, set .. '\t' .. item) == 1
end

-- Counts a set's items, or those up to and including last.
local function size(set, last)
  return call('ZLEXCOUNT', INDEX, '[' .. set .. '\t', last and '[' .. set .. '\t' .. last or '(' .. set .. '\n')
end

-- Lists a set's items in order: all, or at most so many, and only those after one if that is given.
local function items(set, most, after)
  local list = call('ZRANGEBYLEX', INDEX, '(' .. set .. '\t' .. (after or ''), '(' .. set .. '\n',
    'LIMIT', '0', most or '-1')
  for n, member in ipairs(list) do list[n] = string.sub(member, #set + 2) end
  return list
end

-- The fields of RECORDS that are numbers. One that is missing is 0.
local counts = {}

local function count(field)
  counts[field] = counts[field] or tonumber(call('HGET', RECORDS, field) or 0)
  return counts[field]
end

local function increase(field, by)
  counts[field] = call('HINCRBY', RECORDS, field, by)
  return counts[field]
end

local instances, players = {}, {}

local function instance(id)
  if instances[id] == nil then instances[id] = get('instance:' .. id) or false end
  return instances[id] or nil
end

-- A player's record has the seats that they take (at, by instance), the one that they hold, and whether they wait.
local function player(id)
  if not players[id] then players[id] = decode(call('HGET', PLAYERS, id)) or {id = id, at = {}} end
  return players[id]
end

local function present(p)
  return p.hold or p.waits or next(p.at)
end

local function store(p)
  if present(p) then
    call('HSET', PLAYERS, p.id, cjson.encode(p))
  elseif call('HDEL', PLAYERS, p.id) == 1 then
    freed[GATE] = true
  end
end

local known_access

-- Returns the proxy's rev and cap, which are nil if Redis does not know them, and the revision before which places
-- and tickets are void.
local function access()
  if not known_access then
    local fields = call('HMGET', ACCESS, 'rev', 'cap', 'void')
    known_access = {
      rev = fields[1] and tonumber(fields[1]) or nil, cap = fields[2] and tonumber(fields[2]) or nil,
      void = tonumber(fields[3] or 0),
    }
  end
  return known_access
end

-- Raises the revision to that of an AccessState. A sleeping proxy's is kept only until every replica's cache has run
-- out.
local function revise(to)
  local known = access().rev
  if known and known >= to.rev then return end
  call('HSET', ACCESS, 'rev', to.rev, 'cap', to.cap, 'void', to.access)
  if not known then call('PEXPIRE', ACCESS, 10000) end
  known_access, freed[GATE] = {rev = to.rev, cap = to.cap, void = to.access}, true
end

-- Says whether zones lacks one that the profile may have. A large profile's has only some, and marks that with *.
local function undescribed(zones, zone)
  return zones['*'] and zone ~= '' and zones[zone] == nil
end

