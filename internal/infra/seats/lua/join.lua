-- Seats an entry, or queues it. arg is a Request.

local function answer(status, zone)
  out.answer = {status = status, zone = zone}
  return finish()
end

local known = terms()
if known and known > arg.rev then return answer('stale') end
revise()

local entry = arg.entry
local me = player(leader(entry))
local mine, old = entry.players[1], place(me.id)
local alone = #entry.players == 1 and not entry.party and not entry.travel
if me.hold and not holding(me) then rehold(me, nil) end

-- Counts those who would be new to the world, and all whom it would then hold.
local function crowd()
  local newcomers = 0
  for _, id in ipairs(names(entry)) do
    if not present(player(id)) and not place(id) then newcomers = newcomers + 1 end
  end
  return newcomers, population() + waiting_in(GATE) + newcomers
end

if arg.most then
  expire()
  old = place(me.id)
  local newcomers, total = crowd()
  if (newcomers > 0 and total > arg.most) or (arg.returning and not old and not present(me)) then return answer('crowded') end
end

-- Somebody else may have got them this seat or place, and they come for it without naming a character.
local given = old or me.hold
if alone and mine.character == '' and given and given.by ~= me.id then mine.character = nil end

local function playing(seat_or_place)
  local character = seat_or_place.character
  local unnamed = not character or (character == '' and seat_or_place.by and seat_or_place.by ~= me.id and not seat_or_place.travel)
  return unnamed or not mine.character or character == mine.character
end

local function own_seat()
  local i, taken = whereabouts(me)
  if me.hold then i, taken = instance(me.hold.instance), me.hold end
  if not i or not playing(taken) or barred(i, me.id) then return nil end
  return (not i.claim or (offered(i) and (alone or i.claim == arg.claim))) and i or nil
end

local friend
if arg.with then
  local p = player(arg.with)
  friend = holding(p) and instance(p.hold.instance) or whereabouts(p)
  if friend and entry.zone and friend.zone ~= entry.zone then friend = nil end
  if friend and friend.claim and not (arg.mate or friend.members[me.id]) then return answer('private', friend.zone) end
end

local own = own_seat()
local last = decode(call('HGET', LAST, me.id .. '\n' .. (mine.character or ''))) or arg.last
entry.zone = entry.zone or (friend and friend.zone) or (old and playing(old.players[1]) and old.zone) or (own and own.zone)
if not entry.zone then
  if not last then return answer('where') end
  if undescribed(last.zone) then return answer('describe', last.zone) end
  entry.zone = arg.zones[last.zone] and not arg.zones[last.zone].dungeon and last.zone or arg.first
end

if undescribed(entry.zone) then return answer('describe', entry.zone) end
local zone = arg.zones[entry.zone]
if not zone then -- it has left the profile since
  entry.zone, friend, own = arg.first, nil, nil
  zone = arg.zones[entry.zone]
end
if friend and not zone.open and not arg.mate and not (own and own.zone == entry.zone) then return answer('not_open', entry.zone) end
if old and old.zone == entry.zone and obsolete(old, zone) then
  dequeue(old)
  old = nil
end
if #entry.players > zone.max_players then return answer('too_large', entry.zone) end
entry.max_shards, entry.last, entry.beside = zone.max_shards, last and last.instance, friend and friend.id
if zone.dungeon then
  entry.claim = friend and friend.claim or (alone and own and own.zone == entry.zone and own.claim) or arg.claim
end

local function same(a, b)
  return a.zone == b.zone and a.version == b.version and a.travel == b.travel and table.concat(names(a), '\n') == table.concat(names(b), '\n')
end

-- A repeated call, or a member's, is about the entry that waits already.
local repeated = old and (same(old, entry) or (alone and old.zone == entry.zone and (old.travel or #old.players > 1)))
if repeated then
  for _, who in ipairs(old.players) do
    if who.id == me.id then who.character = mine.character or who.character end
  end
  old.rev, old.beside = math.max(old.rev, entry.rev), entry.beside or old.beside
  old.position = entry.position or old.position
  old.max_shards = entry.max_shards
  entry = old
  put('entry:' .. leader(entry), entry)
  keep_place(entry)
end

local function try()
  if entry.gated or not passes(entry) then return nil end
  local first = items('line:' .. entry.zone, '1')[1]
  return choose(entry, entry.claim or not first or entry_leader(first) == leader(entry))
end

local function leave_places()
  for _, id in ipairs(names(entry)) do
    local other = id == me.id and old and place(id) or id ~= me.id and place(id)
    if other then dequeue(other) end
  end
end

local function served()
  out.answer = seated(me)
  if #entry.players > 1 or entry.by ~= me.id then
    out.answer.tickets = {}
    for _, id in ipairs(names(entry)) do out.answer.tickets[id] = (player(id).hold or {}).ticket end
    notify(entry)
  end
  return finish()
end

local i = try()
if not i then
  expire()
  fill()
  if repeated and not place(me.id) then -- served just now
    i = instance(me.hold.instance)
  else
    if repeated then entry = place(me.id) end
    i = try()
  end
end

if i then
  seat(entry, i)
  leave_places()
  return served()
end

-- A lone shard, or their dungeon, keeps its version for as long as somebody plays there.
local function other_version()
  local id = not entry.claim and zone.max_shards == 1 and items(shards(entry), '1')[1]
  local only = entry.claim and dungeon(entry) or id and instance(id)
  return only and only.version ~= entry.version and used(only) > 0
end

if entry.version and (arg.no_queue or other_version()) then
  if repeated then dequeue(entry) end
  return answer('none', entry.zone)
end

if arg.ask_to_queue and not repeated and passes(entry) then return answer('would_queue', entry.zone) end

if not repeated then
  entry.gated = not passes(entry) or nil
  if old and leader(old) == me.id and old.zone == entry.zone then entry.arrival = old.arrival end
  leave_places()
  enqueue(entry)
  keep_place(entry)
  fill()
end
if not place(me.id) then return served() end
entry = place(me.id)
out.answer = waiting(entry)
hint('queued', names(entry))

-- Until a pass has seen this demand, every caller makes sure that one is due.
local meta = call('HMGET', RECORDS, 'demand', 'seen')
out.answer.unseen, out.due = meta[1] ~= meta[2], nil
return finish()
