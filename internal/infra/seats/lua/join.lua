-- Joining. r is a Request, to which join adds:
--   me      the leader's record
--   old     the entry with which they wait already
--   alone   that it is one player's own join

-- Says whether the world would hold more than r.most with the entry, or lacks a leader who is said to be returning.
local function crowded(r)
  expire()
  r.old = entry_of(r.me.id)
  local newcomers = 0
  for _, who in ipairs(r.entry.players) do
    if not present(player(who.id)) and not entry_of(who.id) then newcomers = newcomers + 1 end
  end
  if newcomers > 0 and population() + waiting_in(GATE) + newcomers > r.most then return true end
  return r.returning and not r.old and not present(r.me)
end

-- Says whether a seat or place is for the character that the leader has come as.
local function same_character(r, got)
  local has, wants = got.character, r.entry.players[1].character
  local unnamed = not has or (has == '' and got.by and got.by ~= r.me.id and not got.travel)
  return unnamed or not wants or has == wants
end

-- Returns the instance in which the leader holds or takes a seat, if this join may go back to it.
local function own_instance(r)
  local i, taken = whereabouts(r.me)
  if r.me.hold then i, taken = instance(r.me.hold.instance), r.me.hold end
  if not i or not same_character(r, taken) or barred(i, r.me.id) then return nil end
  return (not i.claim or (offered(i) and (r.alone or i.claim == r.claim))) and i or nil
end

-- Completes the entry with its zone, its claim and the shards that it prefers. Returns an Answer if it cannot.
local function route(r, zones)
  local entry, me, old = r.entry, r.me, r.old
  local friend
  if r.with then
    local p = player(r.with)
    friend = holding(p) and instance(p.hold.instance) or whereabouts(p)
    if friend and entry.zone and friend.zone ~= entry.zone then friend = nil end
    if friend and friend.claim and not (r.mate or friend.members[me.id]) then
      return {status = 'private', zone = friend.zone}
    end
  end

  local own = own_instance(r)
  local last = r.last
  if not (last and last.fresh) then
    last = decode(call('HGET', LAST, me.id .. '\n' .. (entry.players[1].character or ''))) or last
  end
  entry.zone = entry.zone or (friend and friend.zone) or (old and same_character(r, old.players[1]) and old.zone)
    or (own and own.zone)
  if not entry.zone then
    if not last then return {status = 'where'} end
    if undescribed(zones, last.zone) then return {status = 'describe', zone = last.zone} end
    entry.zone = zones[last.zone] and not zones[last.zone].dungeon and last.zone or r.first
  end
  if undescribed(zones, entry.zone) then return {status = 'describe', zone = entry.zone} end
  if not zones[entry.zone] then entry.zone, friend, own = r.first, nil, nil end -- it has left the profile since

  local zone = zones[entry.zone]
  if own and own.zone ~= entry.zone then own = nil end
  if friend and not zone.open and not r.mate and not own then return {status = 'not_open', zone = entry.zone} end
  if old and old.zone == entry.zone and obsolete(old, zone) then
    dequeue(old)
    r.old = nil
  end
  if #entry.players > zone.max_players then return {status = 'too_large', zone = entry.zone} end
  entry.max_shards, entry.last, entry.beside = zone.max_shards, last and last.instance, friend and friend.id
  if zone.dungeon then entry.claim = friend and friend.claim or (r.alone and own and own.claim) or r.claim end
end

-- A repeated call, or a member's, is about the entry that waits already. Returns that one, brought up to date.
local function repeated_entry(r)
  local old, entry = r.old, r.entry
  if old.zone ~= entry.zone then return nil end
  local same = old.version == entry.version and old.travel == entry.travel and old.crossing == entry.crossing
    and table.concat(names(old), '\n') == table.concat(names(entry), '\n')
  if not same and not (r.alone and (old.travel or old.crossing or #old.players > 1)) then return nil end
  for _, who in ipairs(old.players) do
    if who.id == r.me.id then who.character = entry.players[1].character or who.character end
  end
  old.rev, old.beside = math.max(old.rev, entry.rev), entry.beside or old.beside
  old.position, old.max_shards = entry.position or old.position, entry.max_shards
  put('entry:' .. leader(old), old)
  keep_place(old)
  return old
end

-- Returns where the entry can be seated now, without overtaking anybody.
local function free_instance(entry)
  if entry.gated or not passes(entry) then return nil end
  local first = not entry.claim and head(entry.zone)
  return choose(entry, not first or leader(first) == leader(entry))
end

-- Gives up the other places of the entry's players.
local function leave_places(entry)
  for _, who in ipairs(entry.players) do
    local other = entry_of(who.id)
    if other then dequeue(other) end
  end
end

-- The Answer for an entry that has been seated.
local function served(me, entry)
  local answer = seated(me)
  if #entry.players > 1 or entry.by ~= me.id then
    answer.tickets = {}
    for _, who in ipairs(entry.players) do answer.tickets[who.id] = (player(who.id).hold or {}).ticket end
    notify(entry)
  end
  return answer
end

-- Queues an entry for which there is no seat, unless waiting would not get it one.
local function wait(r, entry, repeated)
  -- A lone shard, or their dungeon, keeps its version for as long as somebody plays there.
  local id = entry.version and not entry.claim and entry.max_shards == 1 and items(shards(entry), '1')[1]
  local only = entry.version and entry.claim and dungeon(entry) or id and instance(id)
  if entry.version and (r.no_queue or (only and only.version ~= entry.version and used(only) > 0)) then
    if repeated then dequeue(entry) end
    return {status = 'none', zone = entry.zone}
  end

  if not repeated then
    if r.ask_to_queue and passes(entry) then return {status = 'would_queue', zone = entry.zone} end
    entry.gated = not passes(entry) or nil
    if r.old and leader(r.old) == r.me.id and r.old.zone == entry.zone then entry.arrival = r.old.arrival end
    leave_places(entry)
    enqueue(entry)
    keep_place(entry)
    fill()
  end
  local waits = entry_of(r.me.id)
  if not waits then return served(r.me, entry) end
  hint('queued', names(waits))
  local answer = queued(waits)
  -- Until a pass has seen this demand, every caller makes sure that one is due.
  answer.unseen = count('demand') ~= count('seen')
  return answer
end

-- Seats an entry, or queues it, and returns an Answer.
local function join(r, zones)
  if (access().rev or 0) > r.rev then return {status = 'stale'} end
  revise(r)
  local entry = r.entry
  local mine = entry.players[1]
  local me = player(mine.id)
  r.me, r.old, r.alone = me, entry_of(me.id), #entry.players == 1 and not entry.party and not entry.travel
    and not entry.crossing
  if me.hold and not holding(me) then set_hold(me, nil) end
  if r.most and crowded(r) then return {status = 'crowded'} end

  -- Somebody else may have got them this seat or place, and they come for it without naming a character.
  local given = r.old or me.hold
  if r.alone and mine.character == '' and given and given.by ~= me.id then mine.character = nil end
  local refusal = route(r, zones)
  if refusal then return refusal end
  local repeated = r.old and repeated_entry(r)
  entry = repeated or entry

  local i = free_instance(entry)
  if not i then
    expire()
    fill()
    local waits = repeated and entry_of(me.id)
    if repeated and not waits then -- served just now
      i = instance(me.hold.instance)
    else
      entry = waits or entry
      i = free_instance(entry)
    end
  end
  if not i then return wait(r, entry, repeated) end
  seat(entry, i)
  leave_places(entry)
  return served(me, entry)
end

