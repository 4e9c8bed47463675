-- Frees a taken seat, or holds it for arg.hold milliseconds for a player who was dropped.
local p = player(arg.player)
local taken = p.at[arg.instance]
if taken and taken.visit <= arg.visit then
  local here = whereabouts(p)
  if arg.hold > 0 and here and here.id == arg.instance and not holding(p) then
    rehold(p, {instance = arg.instance, deadline = now + arg.hold, rev = 0, character = taken.character, by = p.id})
    out.due = true
  end
  local entry = place(p.id)
  if entry and entry.travel then dequeue(entry) end
  exit(p, arg.instance)
end
return finish()
