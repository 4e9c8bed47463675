-- Reports where each of arg.players stands, and changes nothing.
out.answers = {}
for _, id in ipairs(arg.players) do
  local entry = entry_of(id)
  out.answers[id] = entry and queued(entry) or seated(player(id))
  out.answers[id].zone = entry and entry.zone
end
return finish()
