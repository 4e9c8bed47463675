-- Brings the cache into line with what a pass read from PostgreSQL at arg.read_at, and reports seats and queues.
-- A large proxy takes several runs: some to clean up, and then some that each report a part.
local MOST_ENTRIES, MOST_PLAYERS, MOST_REMEMBERED = 1000, 3000, 200000

local function withdraw_ended()
  local live = {}
  for _, id in ipairs(arg.live or {}) do live[id] = true end
  for _, id in ipairs(items('instances')) do
    if not live[id] and instance(id).born < arg.read_at and (exhausted() or not withdraw(id)) then return false end
  end
  return true
end

-- Nobody travels from a world that has stopped.
local function drop_travels()
  return not arg.asleep or each('travels', function(id) dequeue(get('entry:' .. id)) end)
end

local function serve_lines()
  freed[GATE] = true
  fill()
  return each('unserved', function(name)
    remove('unserved', name)
    freed[name] = true
    fill()
  end) and not out.unserved
end

local function report_instance(id)
  local i = instance(id)
  out.shards = out.shards or {}
  out.shards[id] = {used = used(i), offered = offered(i), joinable = i.joinable, vacant = i.vacant}
end

-- Lists a line's first entries. If some are obsolete it drops them and returns nil, and the line must be read again.
local function groups(name, zone)
  local list, total, dropped = {}, 0, false
  for _, item in ipairs(items('line:' .. name, MOST_ENTRIES)) do
    local entry = entry_at(item)
    if obsolete(entry, zone) then
      dequeue(entry)
      dropped = true
    end
    list[#list + 1] = {size = #entry.players, claim = entry.claim, members = entry.claim and names(entry)}
    total = total + #entry.players
    if total >= MOST_PLAYERS or (dropped and exhausted()) then break end
  end
  return not dropped and list or nil
end

local function report_line(name)
  if name ~= GATE and undescribed(arg.zones, name) then
    out.describe = true
    return false
  end
  local queue, zone = {players = waiting_in(name)}, arg.zones[name] or false
  -- A line of lone players for an area needs no detail, however long it is.
  if name ~= GATE and (not zone or zone.dungeon or head(name).claim or size('line:' .. name) ~= queue.players) then
    queue.groups = groups(name, zone)
    if not queue.groups then return false end
  end
  out.queues = out.queues or {}
  out.queues[name] = queue
end

revise(arg)
if not arg.after then
  out.more = not (withdraw_ended() and expire() and sweep() and drop_travels() and serve_lines()) or nil
  local demand = call('HGET', RECORDS, 'demand')
  if demand and not out.more then call('HSET', RECORDS, 'seen', demand) end
end
if not out.more and resume('instances', report_instance) then resume('lines', report_line) end
if out.describe then out.describe = items('lines', 200, out.after.lines) end

if arg.asleep and size('lines') + size('instances') == 0 then
  destroy()
  call('UNLINK', LAST)
  call('PEXPIRE', ACCESS, 10000)
elseif not out.more then
  local soonest = call('ZRANGE', DEADLINES, 0, 0, 'WITHSCORES')
  if soonest[1] and soonest[1] ~= '' then out.expiry = tonumber(soonest[2]) end
  if call('HLEN', LAST) > MOST_REMEMBERED then call('UNLINK', LAST) end
  out.reasons = call('HGET', RECORDS, 'reasons') or nil
  prolong(LIFE, ACCESS, LAST)
end
-- The pass is under way, so another is due only if seats that it has counted as free are given away now.
out.due = next(freed) and true or nil
return finish()
