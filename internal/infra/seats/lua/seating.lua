-- Seats: holding them, taking them, freeing them, and choosing where.

local function used(i)
  return count('used:' .. i.id)
end

local function offered(i)
  return i and i.fresh > now
end

-- Puts an instance in its place in OPEN, or takes it out. Returns how many of its seats are used.
local function rank(i)
  local n = used(i)
  if not i.claim and i.joinable and n < i.max and offered(i) then
    call('ZADD', OPEN, i.origin + i.soft - n, i.id)
  else
    call('ZREM', OPEN, i.id)
  end
  return n
end

-- Names the set of instances that an instance or an entry belongs with. A zone has both kinds for a while after an
-- apply changes its own.
local function shards(of)
  return (of.claim and 'dungeons:' or 'shards:') .. of.zone
end

local function claim_field(zone, claim)
  return 'claim:' .. zone .. '|' .. claim
end

-- Says whether the player was kicked from the party whose dungeon this is.
local function barred(i, id)
  return i.barred and i.barred[id]
end

-- Returns the player's hold, unless it has run out.
local function holding(p)
  return p.hold and p.hold.deadline > now and p.hold or nil
end

local function inside(p, id)
  return p.at[id] or (p.hold and p.hold.instance == id)
end

-- Counts the player among an instance's members, once however many seats they take or hold there.
local function occupy(p, i)
  if add('members:' .. i.id, p.id) then
    increase('used:' .. i.id, '1')
    if rank(i) == i.soft and i.soft_cap then out.due = true end
  end
  if i.claim and not barred(i, p.id) then
    call('HSET', RECORDS, claim_field(i.zone, 'player:' .. p.id), i.id)
    if not i.members[p.id] then
      i.members[p.id] = true
      put('instance:' .. i.id, i)
    end
  end
end

-- Undoes occupy, unless the player still takes or holds a seat there.
local function vacate(p, id)
  if inside(p, id) or not remove('members:' .. id, p.id) then return end
  local i = instance(id)
  if not i then return end
  increase('used:' .. id, '-1')
  freed[i.zone] = true
  if rank(i) == 0 then
    i.vacant, out.due = now, true
    put('instance:' .. id, i)
  end
end

-- Replaces the player's hold with another, or with none.
local function set_hold(p, hold)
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
  store(p)
end

-- Returns the instance that the player is in, and their seat there. A closed visit fills a seat until its game lets
-- it go, but is not theirs.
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
local function set_seat(p, at, seat)
  if p.at[at] then remove(listing(p.id, at, p.at[at])) end
  p.at[at] = seat
  if seat then add(listing(p.id, at, seat)) end
end

-- Takes the seat of a visit. One that comes with no character is closed.
local function enter(i, who)
  local p = player(who.player)
  local seat = {visit = who.visit, character = who.character, closed = not who.character or nil}
  local here, open = whereabouts(p)
  if open and not open.slot and not seat.closed then -- a player has one open visit, the latest
    if open.visit > seat.visit then
      if here == i then return end
      seat.closed = true
    elseif here and here ~= i then
      set_seat(p, here.id, {visit = open.visit, closed = true})
    end
  end
  set_seat(p, i.id, seat)
  occupy(p, i)
  if not seat.closed and not i.claim then
    call('HSET', LAST, p.id .. '\n' .. who.character, cjson.encode({zone = i.zone, instance = i.id}))
  end
  if who.ticket and p.hold and p.hold.ticket == who.ticket then set_hold(p, nil) else store(p) end
end

local function exit(p, id)
  set_seat(p, id, nil)
  vacate(p, id)
  store(p)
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

-- Returns the first shard in a range of OPEN that the entry fits, of at most 16. It removes offers that have run out.
local function first_fit(entry, command, from, to)
  local skipped = 0
  while skipped < 16 do
    local id = call(command, OPEN, from, to, 'LIMIT', skipped == 0 and '0' or skipped, '1')[1]
    if not id then return nil end
    local i = instance(id)
    if fits(i, entry, true) then return i end
    if offered(i) or exhausted() then skipped = skipped + 1 else call('ZREM', OPEN, id) end
  end
end

local function dungeon(entry)
  local id = call('HGET', RECORDS, claim_field(entry.zone, entry.claim))
  return id and instance(id) or nil
end

-- Prefers the friend's shard, the leader's own seat, the shard they last played on, the fullest shard under the soft
-- cap, and then the emptiest of the others.
local function choose(entry, turn)
  if entry.claim then
    local i = dungeon(entry)
    return fits(i, entry, turn) and i or nil
  end
  local leader = player(entry.players[1].id)
  local here = whereabouts(leader)
  local preferred = {entry.beside, leader.hold and leader.hold.instance, here and here.id, entry.last}
  for n = 1, 4 do
    local i = preferred[n] and instance(preferred[n])
    if i and fits(i, entry, turn) then return i end
  end
  local origin = count('origin:' .. entry.zone)
  if not turn or origin == 0 then return nil end
  local enough = origin + #entry.players
  return first_fit(entry, 'ZRANGEBYSCORE', enough, origin + ZONE_SPAN / 2)
    or first_fit(entry, 'ZREVRANGEBYSCORE', enough - 1, origin - ZONE_SPAN / 2)
end

-- Holds a seat in the instance for each of the entry's players. One who has a ticket for it keeps that.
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
      hold.travel, hold.crossing = entry.travel or hold.travel, entry.crossing or hold.crossing
      store(p)
    elseif not (entry.party and n > 1 and here == i) then -- a member who is there already needs no ticket
      set_hold(p, {
        instance = i.id, ticket = who.ticket, deadline = now + entry.hold, rev = entry.rev, by = entry.by,
        character = who.character or (taken or hold or {}).character or '',
        travel = entry.travel, crossing = entry.crossing, position = entry.position,
      })
    end
  end
end

