-- Does, in order, what links ask in every visit, and answers each on a line. Each has six of ARGV, some of them empty:
--   redeem  instance, ticket
--   enter   instance, player, visit, character, ticket
--   exit    instance, player, visit, milliseconds to hold the seat
local FIRST, EACH = 3, 6

-- Reads in one call each the holders of the tickets, and then all the players.
local tickets, holders, ids = {}, {}, {}
for n = FIRST, #ARGV, EACH do
  if ARGV[n] == 'redeem' then table.insert(tickets, 'ticket:' .. ARGV[n + 2]) else table.insert(ids, ARGV[n + 2]) end
end
for n, id in ipairs(tickets[1] and call('HMGET', RECORDS, unpack(tickets)) or {}) do
  holders[tickets[n]] = id
  if id then table.insert(ids, id) end
end
for n, text in ipairs(ids[1] and call('HMGET', PLAYERS, unpack(ids)) or {}) do
  if text then players[ids[n]] = cjson.decode(text) end
end

-- Finds the hold behind a ticket, if it is for that instance. Only PostgreSQL spends a ticket.
local function redeem(at, ticket)
  local id = holders['ticket:' .. ticket]
  local hold = id and holding(player(id))
  if not hold or hold.ticket ~= ticket or hold.instance ~= at then return '' end
  local _, cap = terms()
  return cjson.encode({player = id, character = hold.character, rev = hold.rev, travel = hold.travel, position = hold.position, capped = cap ~= 0})
end

-- Frees a taken seat, or holds it for so many milliseconds for a player who was dropped.
local function leave(at, id, visit, hold)
  local p = player(id)
  local taken = p.at[at]
  if not taken or taken.visit > visit then return end
  local here = hold > 0 and whereabouts(p)
  if here and here.id == at and not holding(p) and not barred(here, id) then
    rehold(p, {instance = at, deadline = now + hold, rev = 0, character = taken.character, by = p.id})
    out.due = true
  end
  local entry = place(p.id)
  if entry and entry.travel then dequeue(entry) end
  exit(p, at)
end

local lines = {}
for n = FIRST, #ARGV, EACH do
  local kind, at, line = ARGV[n], ARGV[n + 1], ''
  if kind == 'redeem' then
    line = redeem(at, ARGV[n + 2])
  elseif kind == 'exit' then
    leave(at, ARGV[n + 2], tonumber(ARGV[n + 3]), tonumber(ARGV[n + 4]))
  elseif instance(at) then
    enter(instance(at), {player = ARGV[n + 2], visit = tonumber(ARGV[n + 3]), character = ARGV[n + 4], ticket = ARGV[n + 5]})
  end
  lines[#lines + 1] = line
end
local rest = finish()
lines[#lines + 1] = rest ~= '{}' and rest or ''
return table.concat(lines, '\n')
