-- Finds the hold behind arg.ticket, if it is for arg.instance. Only PostgreSQL spends a ticket.
local id = call('HGET', base .. 'tickets', arg.ticket)
local hold = id and holding(player(id))
if hold and hold.ticket == arg.ticket and hold.instance == arg.instance then
  local _, cap = terms()
  out.hold = {player = id, character = hold.character, rev = hold.rev, travel = hold.travel, position = hold.position, capped = cap ~= 0}
end
return finish()
