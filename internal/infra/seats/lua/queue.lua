-- The queue: a line for each zone, and before them the gate, where newcomers wait for room under the cap.

local PLACE_KEPT = 30000

local function line(entry)
  return entry.gated and GATE or entry.zone
end

local function leader(entry)
  return entry.players[1].id
end

local function names(entry)
  local list = {}
  for n, who in ipairs(entry.players) do list[n] = who.id end
  return list
end

-- An entry's item in its line. The digits put the items in the order of arrival.
local function line_item(entry)
  return string.format('%013d', entry.arrival) .. leader(entry)
end

local function entry_at(item)
  return get('entry:' .. string.sub(item, 14))
end

local function waiting_in(name)
  return count('waiting:' .. name)
end

-- Returns the entry with which a player waits, if they do.
local function entry_of(id)
  local first = (player(id).waits or waiting_in(GATE) > 0) and call('HGET', RECORDS, 'queued:' .. id)
  return first and get('entry:' .. first) or nil
end

local function head(name)
  return waiting_in(name) > 0 and entry_at(items('line:' .. name, '1')[1]) or nil
end

local function keep_place(entry)
  call('ZADD', DEADLINES, now + PLACE_KEPT, 'place:' .. leader(entry))
  if call('PTTL', RECORDS) < UNSEEN_LIFE then prolong(UNSEEN_LIFE) end
end

local function enqueue(entry)
  create()
  entry.arrival = entry.arrival or increase('arrivals', '1')
  put('entry:' .. leader(entry), entry)
  add('line:' .. line(entry), line_item(entry))
  if increase('waiting:' .. line(entry), #entry.players) == #entry.players then add('lines', line(entry)) end
  if entry.travel then add('travels', leader(entry)) end
  for _, who in ipairs(entry.players) do
    call('HSET', RECORDS, 'queued:' .. who.id, leader(entry))
    if not entry.gated then
      player(who.id).waits = true
      store(player(who.id))
    end
  end
  increase('demand', '1')
  out.due = true
end

-- Whether a line has moved, and the players who have got a seat or lost their place. finish announces both.
local moved, notified = false, {}

local function notify(entry)
  for _, who in ipairs(entry.players) do notified[#notified + 1] = who.id end
end

local function leave_line(entry)
  remove('line:' .. line(entry), line_item(entry))
  if increase('waiting:' .. line(entry), -#entry.players) <= 0 then
    call('HDEL', RECORDS, 'waiting:' .. line(entry))
    remove('lines', line(entry))
    out.due = true
  end
  moved, freed[line(entry)] = true, true
end

local function dequeue(entry)
  leave_line(entry)
  call('HDEL', RECORDS, 'entry:' .. leader(entry))
  call('ZREM', DEADLINES, 'place:' .. leader(entry))
  if entry.travel then remove('travels', leader(entry)) end
  for _, who in ipairs(entry.players) do
    call('HDEL', RECORDS, 'queued:' .. who.id)
    player(who.id).waits = nil
    store(player(who.id))
  end
  notify(entry)
end

-- Says whether an entry or a hold was got before the last change of access. A travel is of players who are in the
-- world already.
local function void(got)
  return got.rev < access().void and not got.travel
end

-- Says whether the world has changed so that an entry can never be seated as it is, and would block its line.
-- zone is its zone as it now is, false if that has left the profile, or nil if the script was not told.
local function obsolete(entry, zone)
  local cap = access().cap
  if void(entry) or zone == false or (entry.gated and cap and cap > 0 and #entry.players > cap) then return true end
  return zone and (#entry.players > zone.max_players or (not entry.claim) ~= (not zone.dungeon))
end

-- Says whether the entry may pass the gate. Those who are in the world already always may.
local function passes(entry, turn)
  local cap = access().cap
  if cap == 0 then return true end
  local newcomers = 0
  for _, who in ipairs(entry.players) do
    if not present(player(who.id)) then newcomers = newcomers + 1 end
  end
  if newcomers == 0 then return true end
  turn = turn or waiting_in(GATE) == 0
  return cap and turn and population() + newcomers <= cap
end

-- Seats an entry that waits, if there is room.
local function serve(entry)
  local i = choose(entry, true)
  if i then
    seat(entry, i)
    dequeue(entry)
  end
end

-- Moves the head of a line on, if it can. A dungeon's line has no order to keep: each entry waits for an instance of
-- its own, whose renewal serves it.
local function advance(entry)
  if obsolete(entry) then
    dequeue(entry)
  elseif not entry.gated then
    if not entry.claim then serve(entry) end
  elseif passes(entry, true) then
    leave_line(entry)
    entry.gated = nil
    enqueue(entry)
    freed[entry.zone] = true
    if entry.claim then serve(entry) end
  end
end

-- Gives freed seats to those who have waited longest. What it has no time for is left to a pass.
local function fill()
  while next(freed) do
    local name = next(freed)
    freed[name] = nil
    local entry = head(name)
    if entry and exhausted() then
      add('unserved', name)
      out.unserved = true
    elseif entry then
      advance(entry) -- which marks the line again if it moves
    end
  end
end

-- Drops the holds and places that have run out, and says whether it had time for all.
local function expire()
  while not exhausted() do
    local due = call('ZRANGEBYSCORE', DEADLINES, '-inf', now, 'LIMIT', '0', '1')[1]
    if not due then return true end
    local kind, id = string.match(due, '^(%a+):(.*)')
    if kind == 'hold' then set_hold(player(id), nil) else dequeue(get('entry:' .. id)) end
  end
  return false
end

local reasons

local function why(entry)
  if entry.gated then return {reason = 'full'} end
  reasons = reasons or get('reasons') or {}
  if reasons[GATE] or reasons[entry.zone] then return reasons[GATE] or reasons[entry.zone] end
  local full = entry.max_shards > 0 and size(shards(entry)) >= entry.max_shards
  return {reason = (full or (entry.claim and offered(dungeon(entry)))) and 'full' or 'starting'}
end

-- The Answer for somebody who waits.
local function queued(entry)
  local position = size('line:' .. line(entry), line_item(entry))
  if entry.gated then position = position + size('line:' .. entry.zone) end
  local because = why(entry)
  return {status = 'queued', position = position, reason = because.reason, detail = because.detail, by = entry.by}
end

-- The Answer for somebody who does not.
local function seated(p)
  local hold = holding(p)
  local offer = hold and hold.ticket and call('HGET', RECORDS, 'offer:' .. hold.instance)
  if not offer then return {status = 'none'} end
  return {status = 'ready', ticket = hold.ticket, ttl = hold.deadline - now, offer = offer, by = hold.by}
end

-- Ends every run, and returns its reply.
local function finish()
  fill()
  out.due = out.due or out.unserved
  if notified[1] then hint('seated', notified) end
  if moved then hint('moved') end
  if moved and size('lines') + size('instances') == 0 then destroy() end -- the pass that would do so may never come
  return next(out) and cjson.encode(out) or '{}'
end

