-- Offers an instance for arg.life milliseconds, and makes its taken seats match arg.roster and arg.unticketed.
-- In place of the roster, arg.matched may be the digest of the seats that matched it before.
local i, old = arg.instance, instance(arg.instance.id)
if tonumber(call('ZSCORE', CLOSED, i.id) or 0) > now or (old and old.link > i.link) then return finish() end

local function roster_digest()
  local set = 'roster:' .. i.id
  return redis.sha1hex(table.concat(call('ZRANGEBYLEX', INDEX, '(' .. set .. '\t', '(' .. set .. '\n'), '\n'))
end

if arg.matched and arg.matched ~= roster_digest() then
  out.unmatched = true
  return finish()
end
create()

local function origin(zone)
  local field = 'origin:' .. zone
  return count(field) > 0 and count(field) or increase(field, string.format('%d', increase('zones', '1') * ZONE_SPAN))
end

i.fresh, i.born, i.vacant = now + arg.life, old and old.born or now, old and old.vacant or now
i.origin = old and old.origin or origin(i.zone)
if i.claim then i.members, i.barred = old and old.members or {}, old and old.barred end
instances[i.id] = i
if not old then
  add('instances', i.id)
  prolong(LIFE)
end
if i.claim and not old then
  call('HSET', RECORDS, claim_field(i.zone, i.claim), i.id)
  for _, member in ipairs(arg.members or {}) do
    i.members[member] = true
    call('HSET', RECORDS, claim_field(i.zone, 'player:' .. member), i.id)
  end
end
call('HSET', RECORDS, 'offer:' .. i.id, arg.offer)
if i.retired then remove(shards(i), i.id) else add(shards(i), i.id) end
if not offered(old) or old.joinable ~= i.joinable then out.due = true end

-- Those who hold a seat here and take none yet, the one who has held it longest last. It looks at only so many members.
local function holders()
  local found = {}
  for _, id in ipairs(items('members:' .. i.id, 500, '\r')) do -- past the ids that are made up below
    local p = player(id)
    if holding(p) and p.hold.instance == i.id and not p.at[i.id] then found[#found + 1] = p end
  end
  table.sort(found, function(a, b) return a.hold.deadline > b.hold.deadline end)
  return found
end

-- Each player without a ticket takes a seat, so that every rule about room and emptiness covers them.
-- Where tickets are never spent, a newcomer is taken to be whoever has held a seat longest. That player is then
-- not counted twice, and a repeat of their join finds them seated. Any other gets an id that no player can have.
local function match_unticketed(wanted)
  local set = 'unticketed:' .. i.id
  local has = size(set)
  if has > wanted then
    return (each(set, function(item) exit(player(string.sub(item, 8)), i.id) end, string.format('%07d', wanted + 1)))
  end
  local expected = wanted > has and arg.no_tickets and holders() or {}
  for slot = has + 1, wanted do
    local p = table.remove(expected) or player('\n' .. i.id .. ' ' .. slot)
    set_seat(p, i.id, {visit = 0, slot = slot})
    occupy(p, i)
    set_hold(p, nil)
    if slot < wanted and exhausted() then return false end
  end
  return true
end

local function match_roster()
  local had, latest, same = {}, {}, true
  for _, item in ipairs(items('roster:' .. i.id)) do had[item] = true end
  for _, who in ipairs(arg.roster or {}) do -- it may have several closed visits of one player
    if not latest[who.player] or latest[who.player].visit < who.visit then latest[who.player] = who end
  end
  for _, who in pairs(latest) do
    local _, item = listing(who.player, '', {visit = who.visit, closed = not who.character})
    if not had[item] then
      if exhausted() then return false end
      enter(i, who)
      same = false
    end
    had[item] = nil
  end
  for item in pairs(had) do
    local id = string.match(item, '^(.*)\t')
    if not latest[id] then
      if exhausted() then return false end
      exit(player(id), i.id)
    end
  end
  out.matched = same and not next(had) and roster_digest() or nil
  return true
end

put('instance:' .. i.id, i)
out.more = not (match_unticketed(arg.unticketed) and (arg.matched or match_roster())) or nil
rank(i)

expire()
for member in pairs(not out.more and i.members or {}) do
  local entry = entry_of(member)
  if entry and entry.claim and not entry.gated and entry.zone == i.zone then serve(entry) end
end
freed[i.zone] = true
return finish()
