-- Gives up the places and held seats of arg.players: with arg.ticket only that hold, with arg.travel only a travel's,
-- with arg.places no hold.
for _, id in ipairs(arg.players) do
  if exhausted() then
    out.more = true
    break
  end
  local entry, p = entry_of(id), player(id)
  if entry and not arg.ticket and (entry.travel or entry.crossing or not arg.travel) then
    -- A join of the player's own may have shared a travel's place. It queues again.
    if not arg.travel then hint('cancelled', names(entry)) end
    dequeue(entry)
  end
  local hold = not arg.places and p.hold
  if hold and (not arg.ticket or hold.ticket == arg.ticket) and (hold.travel or hold.crossing or not arg.travel) then
    set_hold(p, nil)
  end
end
return finish()
