-- The queue: a line for each zone, and before them the gate, where newcomers wait for room under the cap.

local GATE, PLACE_KEPT = '*', 30000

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

local function place(id)
  local first = call('HGET', base .. 'queued', id)
  return first and get('entries', first) or nil
end

local function head(name)
  local first = call('ZRANGE', base .. 'line:' .. name, 0, 0)[1]
  return first and get('entries', first) or nil
end

local function demand()
  call('HINCRBY', base .. 'meta', 'demand', 1)
  out.due = true
end

local function enqueue(entry)
  entry.arrival = entry.arrival or call('HINCRBY', base .. 'meta', 'arrivals', 1)
  put('entries', leader(entry), entry)
  call('ZADD', base .. 'line:' .. line(entry), entry.arrival, leader(entry))
  call('HINCRBY', base .. 'lines', line(entry), #entry.players)
  for _, id in ipairs(names(entry)) do
    call('HSET', base .. 'queued', id, leader(entry))
    if not entry.gated then
      player(id).waits = true
      keep(player(id))
    end
  end
  demand()
end

local moved = false

local function unline(entry)
  call('ZREM', base .. 'line:' .. line(entry), leader(entry))
  if call('HINCRBY', base .. 'lines', line(entry), -#entry.players) <= 0 then
    call('HDEL', base .. 'lines', line(entry))
    out.due = true
  end
  moved, freed = true, true
end

local function dequeue(entry)
  unline(entry)
  call('HDEL', base .. 'entries', leader(entry))
  call('ZREM', base .. 'polls', leader(entry))
  for _, id in ipairs(names(entry)) do
    call('HDEL', base .. 'queued', id)
    player(id).waits = nil
    keep(player(id))
  end
  hint('seated', names(entry))
end

-- Says whether the entry may pass the gate. Those who are in the world already always may.
local function passes(entry, turn)
  local _, cap = terms()
  if cap == 0 then return true end
  local newcomers = 0
  for _, who in ipairs(entry.players) do
    if not present(player(who.id)) then newcomers = newcomers + 1 end
  end
  if newcomers == 0 then return true end
  turn = turn or call('EXISTS', base .. 'line:' .. GATE) == 0
  return cap and turn and call('HLEN', base .. 'players') + newcomers <= cap
end

local function serve(entry)
  local i = choose(entry, true)
  if i then
    seat(entry, i)
    dequeue(entry)
  end
  return i
end

-- Gives freed seats to those who have waited longest. A dungeon's line has no order to keep:
-- each entry waits for an instance of its own, whose renewal serves it.
local function fill()
  while freed do
    freed = false
    for _, name in ipairs(call('HKEYS', base .. 'lines')) do
      local entry = head(name)
      while entry do
        if name == GATE and passes(entry, true) then
          unline(entry)
          entry.gated = nil
          enqueue(entry)
          if entry.claim then serve(entry) end
        elseif name == GATE or entry.claim or not serve(entry) then
          break
        end
        entry = head(name)
      end
    end
  end
end

local function expire()
  for _, id in ipairs(call('ZRANGEBYSCORE', base .. 'holds', '-inf', now, 'LIMIT', 0, 1000)) do
    if player(id).hold then rehold(player(id), nil) else call('ZREM', base .. 'holds', id) end
  end
  for _, id in ipairs(call('ZRANGEBYSCORE', base .. 'polls', '-inf', now, 'LIMIT', 0, 1000)) do
    local entry = get('entries', id)
    if entry then dequeue(entry) else call('ZREM', base .. 'polls', id) end
  end
end

local function why(entry)
  if entry.gated then return {reason = 'full'} end
  local reasons = get('meta', 'reasons') or {}
  if reasons[GATE] or reasons[entry.zone] then return reasons[GATE] or reasons[entry.zone] end
  local full = entry.max_shards > 0 and call('SCARD', base .. 'shards:' .. entry.zone) >= entry.max_shards
  return {reason = (full or (entry.claim and offered(dungeon(entry)))) and 'full' or 'starting'}
end

local function waiting(entry)
  local position = call('ZRANK', base .. 'line:' .. line(entry), leader(entry)) + 1
  if entry.gated then position = position + call('ZCARD', base .. 'line:' .. entry.zone) end
  local because = why(entry)
  return {status = 'queued', position = position, reason = because.reason, detail = because.detail, by = entry.by}
end

local function seated(p)
  local hold = holding(p)
  local i = hold and hold.ticket and instance(hold.instance)
  if not i then return {status = 'none'} end
  return {status = 'ready', ticket = hold.ticket, ttl = hold.deadline - now, offer = i.offer, by = hold.by}
end

local function finish()
  fill()
  if moved then hint('moved') end
  return next(out) and cjson.encode(out) or '{}'
end
