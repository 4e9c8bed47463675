-- Joins players who each come alone, and answers each on a line: + (or ! if a pass is due) and the offer, or as join.lua does.
--
-- Most joins are of somebody with no seat or place, to an area with room and no queue. Those are seated here, with
-- their reads and writes shared. All others go to join(), which is join.lua. A test holds the two ways to the same result.
local call, base, now = redis.call, KEYS[1], tonumber(ARGV[2])
local rev, cap, hold, asked, first = ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5]), ARGV[6], ARGV[7]
-- After the zones, each player has five: id, character, ticket, and the area and shard given as their last, if any.
local ZONES, EACH, UNKNOWN = 9, 5, '?'
local count, answers, described = (#ARGV - ZONES) / EACH, {}, nil

local function arrival(n)
  return unpack(ARGV, ZONES + EACH * (n - 1) + 1, ZONES + EACH * n)
end

local function zones()
  described = described or cjson.decode(ARGV[ZONES])
  return described
end

local cards, past_soft_cap, queues = {}, {}, {}
for _, name in ipairs(call('HKEYS', base .. 'lines')) do queues[name] = true end

-- Returns the shard that the player last played on, else the best, and its score in open:ZONE.
local function shard(key, last)
  local score = last ~= '' and call('ZSCORE', key, last)
  if score then return last, score end
  local found = not past_soft_cap[key] and call('ZRANGEBYSCORE', key, '1', '+inf', 'WITHSCORES', 'LIMIT', '0', '1')
  if not found or not found[1] then past_soft_cap[key], found = true, call('ZREVRANGE', key, '0', '0', 'WITHSCORES') end
  return found[1], found[2]
end

local function seat_newcomers(room)
  local ids, characters, seen, players, tickets, holds = {}, {}, {}, {}, {}, {}
  for n = 1, count do
    local id, character = arrival(n)
    ids[n], characters[n] = id, id .. '\n' .. character
  end
  local known, lasts = call('HMGET', base .. 'players', unpack(ids)), call('HMGET', base .. 'last', unpack(characters))
  local deadline, seated = string.format('%d', now + hold), 0

  for n = 1, count do
    local id, character, ticket, zone, last = arrival(n)
    if lasts[n] then
      local record = cjson.decode(lasts[n])
      zone, last = record.zone, record.instance
    end
    local new = not known[n] and not seen[id] and seated < room
    seen[id] = true
    if asked ~= '' then
      zone = asked
    elseif zone ~= UNKNOWN and zone ~= first and (not zones()[zone] or zones()[zone].dungeon) then
      zone = first
    end
    if new and zone == UNKNOWN then
      answers[n] = '{"answer":{"status":"where"}}'
    elseif new and not queues[zone] and (zone == first or not zones()[zone].dungeon) then
      local key = base .. 'open:' .. zone
      local at, score = shard(key, last)
      if at then cards[at] = cards[at] or call('HGET', base .. 'cards', at) end
      local fresh, soft, max, mark, offer = string.match(cards[at] or '', '^(%d+) (%d+) (%d+) (.)()')
      if fresh and fresh + 0 > now then
        local used = soft - score + 1
        call('SADD', base .. 'members:' .. at, id)
        if used < max + 0 then call('ZINCRBY', key, '-1', at) else call('ZREM', key, at) end
        local who = cjson.encode(id)
        seated = seated + 1
        players[2 * seated - 1], players[2 * seated] = id, '{"id":' .. who .. ',"at":{},"hold":{"instance":"' .. at .. '","ticket":"' .. ticket ..
          '","deadline":' .. deadline .. ',"rev":' .. rev .. ',"by":' .. who .. ',"character":' .. (character == '' and '""' or cjson.encode(character)) .. '}}'
        tickets[2 * seated - 1], tickets[2 * seated] = ticket, id
        holds[2 * seated - 1], holds[2 * seated] = deadline, id
        answers[n] = (score == '1' and mark or '+') .. string.sub(cards[at], offer)
      end
    end
  end
  if seated == 0 then return end
  call('HSET', base .. 'players', unpack(players))
  call('HSET', base .. 'tickets', unpack(tickets))
  call('ZADD', base .. 'holds', unpack(holds))
end

if call('HGET', base .. 'access', 'rev') == rev and not queues['*'] then
  seat_newcomers(cap == 0 and count or cap - call('HLEN', base .. 'players'))
end
for n = 1, count do
  if not answers[n] then
    local id, character, ticket, zone, last = arrival(n)
    answers[n] = join({
      rev = tonumber(rev), cap = cap, zones = zones(), first = first, claim = 'player:' .. id, ask_to_queue = ARGV[8] == '1',
      last = zone ~= UNKNOWN and {zone = zone, instance = last ~= '' and last or nil} or nil,
      entry = {players = {{id = id, ticket = ticket, character = character}}, zone = asked ~= '' and asked or nil, rev = tonumber(rev), hold = hold, by = id},
    })
  end
end
return table.concat(answers, '\n')
