-- Offers an instance for arg.life milliseconds, and makes its taken seats match arg.roster and its players without tickets.
local i, old = arg.instance, instance(arg.instance.id)
if tonumber(call('GET', base .. 'closed:' .. i.id) or 0) > now or (old and old.link > i.link) then return finish() end

i.fresh, i.born, i.vacant = now + arg.life, old and old.born or now, old and old.vacant or now
if i.claim then i.members = old and old.members or {} end
instances[i.id] = i
if i.claim and not old then
  call('HSET', base .. 'claims', i.zone .. '|' .. i.claim, i.id)
  for _, member in ipairs(arg.members or {}) do
    i.members[member] = true
    call('HSET', base .. 'claims', i.zone .. '|player:' .. member, i.id)
  end
end
put('instances', i.id, i)
call('HSET', base .. 'cards', i.id, string.format('%d %d %d %s%s', i.fresh, i.soft, i.max, i.soft_cap and '!' or '+', i.offer))
call(i.retired and 'SREM' or 'SADD', base .. 'shards:' .. i.zone, i.id)
if not offered(old) or old.joinable ~= i.joinable then out.due = true end

-- Those who hold a seat here and take none yet, the one who has held it longest last.
local function holders()
  local found = {}
  for _, id in ipairs(call('ZREVRANGE', base .. 'holds', 0, -1)) do
    local p = player(id)
    if holding(p) and p.hold.instance == i.id and not p.at[i.id] then found[#found + 1] = p end
  end
  return found
end

-- Each player without a ticket takes a seat, so that every rule about room and emptiness covers them.
-- Where tickets are never spent, a newcomer is taken to be whoever has held a seat longest. That player is then
-- not counted twice, and a repeat of their join finds them seated. Any other gets an id that no player can have.
local function seat_unticketed(count)
  local key = base .. 'unticketed:' .. i.id
  local seated = call('LLEN', key)
  for _ = count + 1, seated do exit(player(call('RPOP', key)), i.id) end
  local expected = count > seated and arg.no_tickets and holders() or {}
  for n = seated + 1, count do
    local p = table.remove(expected) or player('\n' .. i.id .. ' ' .. n)
    call('RPUSH', key, p.id)
    p.at[i.id] = {visit = 0}
    occupy(p, i)
    rehold(p, nil)
  end
end
if i.unticketed or (old and old.unticketed) then seat_unticketed(i.unticketed or 0) end

local had, flat = {}, call('HGETALL', base .. 'roster:' .. i.id)
for n = 1, #flat, 2 do had[flat[n]] = tonumber(flat[n + 1]) end
for _, who in ipairs(arg.roster or {}) do
  if had[who.player] ~= who.visit then enter(i, who) end
  had[who.player] = nil
end
for id in pairs(had) do exit(player(id), i.id) end
rank(i)

expire()
for member in pairs(i.members or {}) do
  local entry = place(member)
  if entry and entry.claim and not entry.gated and entry.zone == i.zone then serve(entry) end
end
freed = true
return finish()
