-- Reading and writing. The library is this, seating.lua and queue.lua. Most scripts have their argument in arg.
--
-- The fields of RECORDS:
--   instance:ID        what its link last offered
--   card:ID            what arrive.lua needs of that, without JSON to decode
--   origin:ZONE        the middle of the zone's scores in OPEN; zones counts them
--   claim:ZONE|CLAIM   the dungeon that is theirs
--   ticket:TICKET      its player
--   entry:LEADER       who waits, alone or in a group
--   queued:PLAYER      their leader
--   waiting:LINE       how many players are in it
--   sweep              how far void places and tickets have been removed
--   arrivals, demand, seen, reasons
--
-- The sets of INDEX. Each member is a set's name, a tab and an item, and all have the score 0, so a set is a range of it:
--   instances          ids
--   shards:ZONE        the ids on offer, full or not; dungeons:ZONE is the same for claimed instances
--   members:ID         the players who take or hold a seat in it; its size is the count
--   roster:ID          who is in it, with their visit
--   unticketed:ID      who takes the seats of its players without tickets, as a stack
--   lines              the zones that somebody waits for, and * if somebody waits for room under the cap
--   line:LINE          the leaders, each after their arrival's number
--   travels            the leaders who wait to travel
--   unserved           the lines that a script had no time to give freed seats to

local GATE = '*'
local out = {due = damaged or nil}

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
  local list = call('ZRANGEBYLEX', INDEX, '(' .. set .. '\t' .. (after or ''), '(' .. set .. '\n', 'LIMIT', '0', most or '-1')
  for n, member in ipairs(list) do list[n] = string.sub(member, #set + 2) end
  return list
end

-- Visits a set's items after one, until the budget is spent or visit returns false. Returns whether it reached the end, and the last item done.
local function each(set, visit, after)
  repeat
    local list = items(set, 200, after)
    for _, item in ipairs(list) do
      if exhausted() or visit(item) == false then return false, after end
      after = item
    end
  until #list < 200
  return true, after
end

-- Is each, for a script that is run again with its last out.after until it has been through the set.
local function resume(set, visit)
  out.after = out.after or arg.after or {}
  local done, last = each(set, visit, out.after[set])
  out.after[set], out.more = last or '', not done or nil
  return done
end

local instances, players = {}, {}

local function instance(id)
  if instances[id] == nil then instances[id] = get('instance:' .. id) or false end
  return instances[id] or nil
end

local function player(id)
  if not players[id] then players[id] = decode(call('HGET', PLAYERS, id)) or {id = id, at = {}} end
  return players[id]
end

local function present(p)
  return p.hold or p.waits or next(p.at)
end

-- The lines for which a seat may have come free, in an instance or under the cap.
local freed = {}

local function keep(p)
  if present(p) then
    call('HSET', PLAYERS, p.id, cjson.encode(p))
  elseif call('HDEL', PLAYERS, p.id) == 1 then
    freed[GATE] = true
  end
end

local access

-- Returns the revision and the cap, or nil if Redis does not know them, and the revision before which places and tickets are void.
local function terms()
  access = access or call('HMGET', ACCESS, 'rev', 'cap', 'void')
  return access[1] and tonumber(access[1]), access[2] and tonumber(access[2]), tonumber(access[3] or 0)
end

-- Raises the revision to arg's. A sleeping proxy's is kept only until every replica's cache has run out.
local function revise()
  local known = terms()
  if known and known >= arg.rev then return end
  call('HSET', ACCESS, 'rev', arg.rev, 'cap', arg.cap, 'void', arg.access)
  if not known then call('PEXPIRE', ACCESS, 10000) end
  access, freed[GATE] = {arg.rev, arg.cap, arg.access}, true
end

-- Says whether arg.zones lacks a zone that the profile may have. That of a large profile has only some, and marks this with *.
local function undescribed(zone)
  return arg.zones['*'] and zone ~= '' and arg.zones[zone] == nil
end

