-- Seats: holding them, taking them, freeing them, and choosing where.

local function used(i)
  return call('SCARD', base .. 'members:' .. i.id)
end

local function offered(i)
  return i and i.fresh > now
end

local function rank(i)
  local n = used(i)
  if not i.claim and i.joinable and n < i.max and offered(i) then
    call('ZADD', base .. 'open:' .. i.zone, i.soft - n, i.id)
  else
    call('ZREM', base .. 'open:' .. i.zone, i.id)
  end
  return n
end

local function holding(p)
  return p.hold and p.hold.deadline > now and p.hold or nil
end

local function inside(p, id)
  return p.at[id] or (p.hold and p.hold.instance == id)
end

local function occupy(p, i)
  if call('SADD', base .. 'members:' .. i.id, p.id) == 1 and rank(i) == i.soft and i.soft_cap then out.due = true end
  if i.claim then
    call('HSET', base .. 'claims', i.zone .. '|player:' .. p.id, i.id)
    if not i.members[p.id] then
      i.members[p.id] = true
      put('instances', i.id, i)
    end
  end
end

local function vacate(p, id)
  if inside(p, id) or call('SREM', base .. 'members:' .. id, p.id) == 0 then return end
  freed = true
  local i = instance(id)
  if i and rank(i) == 0 then
    i.vacant, out.due = now, true
    put('instances', id, i)
  end
end

-- Replaces the player's hold with another, or with none.
local function rehold(p, hold)
  local old = p.hold
  p.hold = hold
  if old and old.ticket then call('HDEL', base .. 'tickets', old.ticket) end
  if hold then
    if hold.ticket then call('HSET', base .. 'tickets', hold.ticket, p.id) end
    call('ZADD', base .. 'holds', hold.deadline, p.id)
    occupy(p, instance(hold.instance))
  elseif old then
    call('ZREM', base .. 'holds', p.id)
  end
  if old then vacate(p, old.instance) end
  keep(p)
end

-- Returns the instance that the player is in, and their seat there.
local function whereabouts(p)
  local id, seat
  for at, taken in pairs(p.at) do
    if not seat or taken.visit > seat.visit then id, seat = at, taken end
  end
  return id and instance(id), seat
end

local function enter(i, who)
  local p = player(who.player)
  if p.at[i.id] and p.at[i.id].visit > who.visit then return end
  p.at[i.id] = {visit = who.visit, character = who.character}
  call('HSET', base .. 'roster:' .. i.id, p.id, who.visit)
  occupy(p, i)
  if who.character and not i.claim and whereabouts(p) == i then
    put('last', p.id .. '\n' .. who.character, {zone = i.zone, instance = i.id})
  end
  if who.ticket and p.hold and p.hold.ticket == who.ticket then rehold(p, nil) else keep(p) end
end

local function exit(p, id)
  p.at[id] = nil
  call('HDEL', base .. 'roster:' .. id, p.id)
  vacate(p, id)
  keep(p)
end

-- Says whether the whole entry fits. Those who have a seat there need no other, so an entry
-- that needs no new seat fits even if it is not its turn.
local function fits(i, entry, turn)
  if not i or i.zone ~= entry.zone or (entry.version and entry.version ~= i.version) then return false end
  local need, ticketed = 0, true
  for _, who in ipairs(entry.players) do
    local p = player(who.id)
    if not inside(p, i.id) then need = need + 1 end
    ticketed = ticketed and holding(p) and p.hold.instance == i.id and p.hold.ticket
  end
  if need == 0 then return ticketed or offered(i) end
  return turn and offered(i) and i.joinable and used(i) + need <= i.max
end

-- The fullest shard under the soft cap, else the emptiest of the others.
local function best(entry)
  local key, n = base .. 'open:' .. entry.zone, #entry.players
  for pass = 1, 2 do
    local skipped = 0
    while skipped < 16 do
      local id = pass == 1 and call('ZRANGEBYSCORE', key, n, '+inf', 'LIMIT', skipped, 1)[1]
        or pass == 2 and call('ZREVRANGEBYSCORE', key, n - 1, '-inf', 'LIMIT', skipped, 1)[1]
      if not id then break end
      local i = instance(id)
      if fits(i, entry, true) then return i end
      if offered(i) then skipped = skipped + 1 else call('ZREM', key, id) end
    end
  end
end

local function dungeon(entry)
  local id = call('HGET', base .. 'claims', entry.zone .. '|' .. entry.claim)
  return id and instance(id) or nil
end

-- Prefers the friend's shard, the leader's own seat, the shard they last played on, and then the best.
local function choose(entry, turn)
  if entry.claim then
    local i = dungeon(entry)
    return fits(i, entry, turn) and i or nil
  end
  local leader = player(entry.players[1].id)
  for _, id in ipairs({entry.beside or '', leader.hold and leader.hold.instance or '', (whereabouts(leader) or {}).id or '', entry.last or ''}) do
    if id ~= '' and fits(instance(id), entry, turn) then return instance(id) end
  end
  return turn and best(entry) or nil
end

local function seat(entry, i)
  for n, who in ipairs(entry.players) do
    local p = player(who.id)
    local hold = holding(p)
    if hold and hold.instance == i.id and hold.ticket then
      if who.character and who.character ~= hold.character then hold.character, hold.position = who.character, nil end
      hold.rev, hold.position = math.max(hold.rev, entry.rev), entry.position or hold.position
      hold.travel = entry.travel or hold.travel
      keep(p)
    elseif not (entry.party and n > 1 and p.at[i.id]) then -- a member who is there already needs no ticket
      local _, taken = whereabouts(p)
      rehold(p, {
        instance = i.id, ticket = who.ticket, deadline = now + entry.hold, rev = entry.rev, by = entry.by,
        character = who.character or (taken or hold or {}).character or '', travel = entry.travel, position = entry.position,
      })
    end
  end
end

-- Takes an instance off offer, and frees all its seats.
local function withdraw(id)
  call('SET', base .. 'closed:' .. id, now + 10000, 'PX', 10000)
  local i = instance(id)
  instances[id] = false
  for _, member in ipairs(call('SMEMBERS', base .. 'members:' .. id)) do
    local p = player(member)
    if p.hold and p.hold.instance == id then rehold(p, nil) end
    exit(p, id)
  end
  call('DEL', base .. 'members:' .. id, base .. 'roster:' .. id, base .. 'unticketed:' .. id)
  if not i then return end
  call('HDEL', base .. 'instances', id)
  call('HDEL', base .. 'cards', id)
  call('ZREM', base .. 'open:' .. i.zone, id)
  call('SREM', base .. 'shards:' .. i.zone, id)
  if not i.claim then return end
  local claims = {i.claim}
  for member in pairs(i.members) do claims[#claims + 1] = 'player:' .. member end
  for _, claim in ipairs(claims) do
    if call('HGET', base .. 'claims', i.zone .. '|' .. claim) == id then call('HDEL', base .. 'claims', i.zone .. '|' .. claim) end
  end
end
