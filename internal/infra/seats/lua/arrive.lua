-- Joins players who each come alone, and answers each on a line: + (or ! if a pass is due) and the offer, or as join.lua does.
--
-- Most joins are of somebody with no seat or place, to an area with room and no queue. Those are seated here, with
-- their reads and writes shared. All others go to join(), which is join.lua. A test holds the two ways to the same result.
local rev, cap, void, hold, asked, first = ARGV[3], tonumber(ARGV[4]), ARGV[5], tonumber(ARGV[6]), ARGV[7], ARGV[8]
-- After the zones, each player has five: id, character, ticket, and the area and shard given as their last, if any.
local ZONES, EACH, UNKNOWN = 10, 5, '?'
local count, answers, described = (#ARGV - ZONES) / EACH, {}, nil

local function arrival(n)
  return unpack(ARGV, ZONES + EACH * (n - 1) + 1, ZONES + EACH * n)
end

local function zones()
  described = described or cjson.decode(ARGV[ZONES])
  return described
end

local cards, origins, past_soft_cap = {}, {}, {}

-- Returns a zone's origin in OPEN, if it is an area that has had a shard, and nobody waits for it or at the gate.
local function origin_of(zone)
  if origins[zone] == nil then
    local area = zone == first or (zones()[zone] and not zones()[zone].dungeon)
    local found = area and call('HMGET', RECORDS, 'origin:' .. zone, 'waiting:' .. zone, 'waiting:*')
    origins[zone] = found and not found[2] and not found[3] and found[1] and found[1] + 0 or false
  end
  return origins[zone]
end

-- Returns the shard that the player last played on, else the best, and its seats left under the soft cap.
local function shard(zone, last)
  local origin = origin_of(zone)
  local score = last ~= '' and call('ZSCORE', OPEN, last)
  if score and math.abs(score - origin) < ZONE_SPAN / 2 then return last, score - origin end
  local found = not past_soft_cap[zone] and call('ZRANGEBYSCORE', OPEN, origin + 1, origin + ZONE_SPAN / 2, 'WITHSCORES', 'LIMIT', '0', '1')
  if not found or not found[1] then
    past_soft_cap[zone], found = true, call('ZREVRANGEBYSCORE', OPEN, origin, origin - ZONE_SPAN / 2, 'WITHSCORES', 'LIMIT', '0', '1')
  end
  return found[1], found[2] and found[2] - origin
end

local function seat_newcomers(room)
  local ids, characters, seen, players, tickets, holds, members = {}, {}, {}, {}, {}, {}, {}
  for n = 1, count do
    local id, character = arrival(n)
    ids[n], characters[n] = id, id .. '\n' .. character
  end
  local known, lasts = call('HMGET', PLAYERS, unpack(ids)), call('HMGET', LAST, unpack(characters))
  local deadline, seated = string.format('%d', now + hold), 0

  for n = 1, count do
    local id, character, ticket, zone, last = arrival(n)
    if lasts[n] then
      local record = cjson.decode(lasts[n])
      zone, last = record.zone, record.instance
    end
    local new = not known[n] and not seen[id] and seated < room
    seen[id] = true
    zone = asked ~= '' and asked or zone == '' and first or zone
    if new and zone == UNKNOWN then
      answers[n] = '{"answer":{"status":"where"}}'
    elseif new and origin_of(zone) then
      local at, left = shard(zone, last)
      if at then cards[at] = cards[at] or call('HGET', RECORDS, 'card:' .. at) end
      local fresh, soft, max, mark, offer = string.match(cards[at] or '', '^(%d+) (%d+) (%d+) (.)()')
      if fresh and fresh + 0 > now then
        if soft - left + 1 < max + 0 then call('ZINCRBY', OPEN, '-1', at) else call('ZREM', OPEN, at) end
        local who = cjson.encode(id)
        seated = seated + 1
        players[2 * seated - 1], players[2 * seated] = id, '{"id":' .. who .. ',"at":{},"hold":{"instance":"' .. at .. '","ticket":"' .. ticket ..
          '","deadline":' .. deadline .. ',"rev":' .. rev .. ',"by":' .. who .. ',"character":' .. (character == '' and '""' or cjson.encode(character)) .. '}}'
        tickets[2 * seated - 1], tickets[2 * seated] = 'ticket:' .. ticket, id
        holds[2 * seated - 1], holds[2 * seated] = deadline, 'hold:' .. id
        members[2 * seated - 1], members[2 * seated] = '0', 'members:' .. at .. '\t' .. id
        answers[n] = (left == 1 and mark or '+') .. string.sub(cards[at], offer)
      end
    end
  end
  if seated == 0 then return end
  call('HSET', PLAYERS, unpack(players))
  call('HSET', RECORDS, unpack(tickets))
  call('ZADD', DEADLINES, unpack(holds))
  call('ZADD', INDEX, unpack(members))
end

if exists and call('HGET', ACCESS, 'rev') == rev then seat_newcomers(cap == 0 and count or cap - population()) end
for n = 1, count do
  if not answers[n] then
    local id, character, ticket, zone, last = arrival(n)
    answers[n] = join({
      rev = tonumber(rev), cap = cap, access = void + 0, zones = zones(), first = first, claim = 'player:' .. id, ask_to_queue = ARGV[9] == '1',
      last = zone ~= UNKNOWN and {zone = zone, instance = last ~= '' and last or nil} or nil,
      entry = {players = {{id = id, ticket = ticket, character = character}}, zone = asked ~= '' and asked or nil, rev = tonumber(rev), hold = hold, by = id},
    })
  end
end
return table.concat(answers, '\n')
