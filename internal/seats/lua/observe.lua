-- Brings the cache into line with what a pass read from PostgreSQL at arg.read_at, and reports seats and queues.
local MOST_ENTRIES, MOST_REMEMBERED = 1000, 200000

revise(arg.rev, arg.cap)
local live, shards = {}, {}
for _, id in ipairs(arg.live or {}) do live[id] = true end
for _, id in ipairs(call('HKEYS', base .. 'instances')) do
  if not live[id] and instance(id).born < arg.read_at then withdraw(id) end
end
expire()
if arg.asleep then -- nobody travels from a world that has stopped, and a stale Redis may have brought void places back
  for _, text in ipairs(call('HVALS', base .. 'entries')) do
    local entry = cjson.decode(text)
    if entry.travel or entry.rev < arg.access then dequeue(entry) end
  end
end
freed = true
fill()

for _, id in ipairs(call('HKEYS', base .. 'instances')) do
  local i = instance(id)
  shards[id] = {used = used(i), offered = offered(i), joinable = i.joinable, vacant = i.vacant}
  prolong('members:' .. id, 'roster:' .. id, 'open:' .. i.zone, 'shards:' .. i.zone)
  if i.unticketed then prolong('unticketed:' .. id) end
end
if next(shards) then out.shards = shards end

local lines = call('HGETALL', base .. 'lines')
for n = 1, #lines, 2 do
  local name, queue = lines[n], {players = tonumber(lines[n + 1])}
  local key = base .. 'line:' .. name
  -- A line of lone players for an area needs no detail, however long it is.
  if name ~= GATE and (head(name).claim or call('ZCARD', key) ~= queue.players) then
    queue.groups = {}
    for at, first in ipairs(call('ZRANGE', key, 0, MOST_ENTRIES - 1)) do
      local entry = get('entries', first)
      queue.groups[at] = {size = #entry.players, claim = entry.claim, members = entry.claim and names(entry)}
    end
  end
  out.queues = out.queues or {}
  out.queues[name] = queue
  prolong('line:' .. name)
end

for _, key in ipairs({'holds', 'polls'}) do
  local soonest = tonumber(call('ZRANGE', base .. key, 0, 0, 'WITHSCORES')[2] or 0)
  if soonest > 0 then out.expiry = math.min(soonest, out.expiry or soonest) end
end
if call('HLEN', base .. 'last') > MOST_REMEMBERED then call('UNLINK', base .. 'last') end

if arg.asleep and not out.queues and not out.shards then
  call('UNLINK', base .. 'meta', base .. 'last', base .. 'cards')
  call('PEXPIRE', base .. 'access', 10000)
else
  local meta = call('HMGET', base .. 'meta', 'demand', 'reasons')
  if meta[1] then call('HSET', base .. 'meta', 'seen', meta[1]) end
  out.reasons = meta[2] or nil
  prolong('access', 'meta', 'instances', 'cards', 'claims', 'players', 'tickets', 'holds', 'last', 'entries', 'queued', 'lines', 'polls')
end
out.due = nil
return finish()
