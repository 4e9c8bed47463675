-- Seats: holding them, taking them, freeing them, and choosing where.

local function used(i)
  return size('members:' .. i.id)
end

local function offered(i)
  return i and i.fresh > now
end

local function rank(i)
  local n = used(i)
  if not i.claim and i.joinable and n < i.max and offered(i) then
    call('ZADD', OPEN, i.origin + i.soft - n, i.id)
  else
    call('ZREM', OPEN, i.id)
  end
  return n
end

-- Names the set of instances that an instance or an entry belongs with. A zone has both kinds for a while after an apply changes its own.
local function shards(of)
  return (of.claim and 'dungeons:' or 'shards:') .. of.zone
end

-- Stops offering an instance. Its seats stay as they are.
local function pause(i)
  i.fresh = 0
  put('instance:' .. i.id, i)
  remove(shards(i), i.id)
  rank(i)
end

local function claim_field(zone, claim)
  return 'claim:' .. zone .. '|' .. claim
end

local function disclaim(i, claim)
  if call('HGET', RECORDS, claim_field(i.zone, claim)) == i.id then call('HDEL', RECORDS, claim_field(i.zone, claim)) end
end

-- Says whether the player was kicked from the party whose dungeon this is.
local function barred(i, id)
  return i.barred and i.barred[id]
end

local function holding(p)
  return p.hold and p.hold.deadline > now and p.hold or nil
end

local function inside(p, id)
  return p.at[id] or (p.hold and p.hold.instance == id)
end

local function occupy(p, i)
  if add('members:' .. i.id, p.id) and rank(i) == i.soft and i.soft_cap then out.due = true end
  if i.claim and not barred(i, p.id) then
    call('HSET', RECORDS, claim_field(i.zone, 'player:' .. p.id), i.id)
    if not i.members[p.id] then
      i.members[p.id] = true
      put('instance:' .. i.id, i)
    end
  end
end

local function vacate(p, id)
  if inside(p, id) or not remove('members:' .. id, p.id) then return end
  local i = instance(id)
  if not i then return end
  freed[i.zone] = true
  if rank(i) == 0 then
    i.vacant, out.due = now, true
    put('instance:' .. id, i)
  end
end

-- Replaces the player's hold with another, or with none.
local function rehold(p, hold)
  local old = p.hold
  p.hold = hold
  if old and old.ticket then call('HDEL', RECORDS, 'ticket:' .. old.ticket) end
  if hold then
    if hold.ticket then call('HSET', RECORDS, 'ticket:' .. hold.ticket, p.id) end
    call('ZADD', DEADLINES, hold.deadline, 'hold:' .. p.id)
    occupy(p, instance(hold.instance))
  elseif old then
    call('ZREM', DEADLINES, 'hold:' .. p.id)
  end
  if old then vacate(p, old.instance) end
  keep(p)
end

-- Returns the instance that the player is in, and their seat there. A closed visit fills a seat until its game lets it go, but is not theirs.
local function whereabouts(p)
  local id, seat
  for at, taken in pairs(p.at) do
    if not taken.closed and (not seat or taken.visit > seat.visit) then id, seat = at, taken end
  end
  return id and instance(id), seat
end

-- Returns the set and the item under which a taken seat is listed.
local function listing(player_id, at, seat)
  if seat.slot then return 'unticketed:' .. at, string.format('%07d', seat.slot) .. player_id end
  return 'roster:' .. at, player_id .. '\t' .. seat.visit .. (seat.closed and ' closed' or '')
end

-- Replaces the seat that the player takes in an instance with another, or with none.
local function reseat(p, at, seat)
  if p.at[at] then remove(listing(p.id, at, p.at[at])) end
  p.at[at] = seat
  if seat then add(listing(p.id, at, seat)) end
end

-- Takes the seat of a visit. One that comes with no character is closed.
local function enter(i, who)
  local p, seat = player(who.player), {visit = who.visit, character = who.character, closed = not who.character or nil}
  local here, open = whereabouts(p)
  if open and not open.slot and not seat.closed then -- a player has one open visit, the latest
    if open.visit > seat.visit then
      if here == i then return end
      seat.closed = true
    elseif here and here ~= i then
      reseat(p, here.id, {visit = open.visit, closed = true})
    end
  end
  reseat(p, i.id, seat)
  occupy(p, i)
  if not seat.closed and not i.claim then
    call('HSET', LAST, p.id .. '\n' .. who.character, cjson.encode({zone = i.zone, instance = i.id}))
  end
  if who.ticket and p.hold and p.hold.ticket == who.ticket then rehold(p, nil) else keep(p) end
end

local function exit(p, id)
  reseat(p, id, nil)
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
    if barred(i, p.id) and entry.claim ~= i.claim then return false end
    if not inside(p, i.id) then need = need + 1 end
    ticketed = ticketed and holding(p) and p.hold.instance == i.id and p.hold.ticket
  end
  if need == 0 then return ticketed or offered(i) end
  return turn and (entry.claim or not i.claim) and offered(i) and i.joinable and used(i) + need <= i.max
end

-- The fullest shard under the soft cap, else the emptiest of the others.
local function best(entry)
  local origin = get('origin:' .. entry.zone)
  if not origin then return nil end
  local enough = origin + #entry.players
  for pass = 1, 2 do
    local skipped = 0
    while skipped < 16 do
      local id = pass == 1 and call('ZRANGEBYSCORE', OPEN, enough, origin + ZONE_SPAN / 2, 'LIMIT', skipped, 1)[1]
        or pass == 2 and call('ZREVRANGEBYSCORE', OPEN, enough - 1, origin - ZONE_SPAN / 2, 'LIMIT', skipped, 1)[1]
      if not id then break end
      local i = instance(id)
      if fits(i, entry, true) then return i end
      if offered(i) or exhausted() then skipped = skipped + 1 else call('ZREM', OPEN, id) end
    end
  end
end

local function dungeon(entry)
  local id = call('HGET', RECORDS, claim_field(entry.zone, entry.claim))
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
    local here, taken = whereabouts(p)
    if barred(i, p.id) then -- they are back in the party
      i.barred[p.id] = nil
      occupy(p, i)
    end
    if hold and hold.instance == i.id and hold.ticket then
      if who.character and who.character ~= hold.character then hold.character, hold.position = who.character, nil end
      hold.rev, hold.position = math.max(hold.rev, entry.rev), entry.position or hold.position
      hold.travel = entry.travel or hold.travel
      keep(p)
    elseif not (entry.party and n > 1 and here == i) then -- a member who is there already needs no ticket
      rehold(p, {
        instance = i.id, ticket = who.ticket, deadline = now + entry.hold, rev = entry.rev, by = entry.by,
        character = who.character or (taken or hold or {}).character or '', travel = entry.travel, position = entry.position,
      })
    end
  end
end

-- Takes an instance off offer, and frees its seats. Returns false if it must be called again to finish.
local function withdraw(id)
  call('ZADD', CLOSED, now + 10000, id)
  call('ZREMRANGEBYSCORE', CLOSED, '-inf', now)
  call('PEXPIRE', CLOSED, 10000)
  local i = instance(id)
  if not i then return true end
  pause(i)
  local emptied = each('members:' .. id, function(member)
    local p = player(member)
    if p.hold and p.hold.instance == id then rehold(p, nil) end
    exit(p, id)
  end)
  if not emptied then return false end
  if i.claim then
    disclaim(i, i.claim)
    for member in pairs(i.members) do disclaim(i, 'player:' .. member) end
  end
  instances[id] = false
  call('HDEL', RECORDS, 'instance:' .. id, 'card:' .. id)
  remove('instances', id)
  return true
end

