-- The calls that every visit makes. Many share one run, which answers each on a line, and then adds its own reply.
-- In ARGV, each is its name and then its arguments.
local calls = {}

local described = {}

function calls.join(request, zones)
  described[zones] = described[zones] or cjson.decode(zones)
  local due = out.due
  local answer = join(cjson.decode(request), described[zones])
  if answer.status == 'queued' then out.due = due end -- its caller asks for the pass
  return cjson.encode(answer)
end

-- Finds the Hold behind a ticket, if it is for that instance. Only PostgreSQL spends a ticket.
function calls.redeem(at, ticket)
  local id = call('HGET', RECORDS, 'ticket:' .. ticket)
  local hold = id and holding(player(id))
  if not hold or hold.ticket ~= ticket or hold.instance ~= at then return 'null' end
  return cjson.encode({
    player = id, character = hold.character, rev = hold.rev, travel = hold.travel, position = hold.position,
    crossing = hold.crossing, capped = access().cap ~= 0,
  })
end

function calls.enter(at, id, visit, character, ticket)
  local i = instance(at)
  if i then enter(i, {player = id, visit = tonumber(visit), character = character, ticket = ticket}) end
end

-- Frees a taken seat, or holds it for so many milliseconds for a player who was dropped.
function calls.exit(at, id, visit, hold)
  local p = player(id)
  local taken = p.at[at]
  if not taken or taken.visit > tonumber(visit) then return end
  local here = hold ~= '0' and whereabouts(p)
  if here and here.id == at and not holding(p) and not barred(here, id) then
    set_hold(p, {instance = at, deadline = now + hold, rev = 0, character = taken.character, by = id})
    out.due = true
  end
  local entry = entry_of(id)
  if entry and entry.travel then dequeue(entry) end
  exit(p, at)
end

local ARGUMENTS = {join = 2, redeem = 2, enter = 5, exit = 4}
local lines, n = {}, 3
while ARGV[n] do
  local last = n + ARGUMENTS[ARGV[n]]
  lines[#lines + 1] = calls[ARGV[n]](unpack(ARGV, n + 1, last)) or ''
  fill()
  n = last + 1
end
lines[#lines + 1] = finish()
return table.concat(lines, '\n')
