-- Raises the revision, and voids the places and tickets that were got before arg.access.
revise(arg.rev, arg.cap)
if arg.access == arg.rev then
  for _, text in ipairs(call('HVALS', base .. 'entries')) do
    local entry = cjson.decode(text)
    if entry.rev < arg.access and not entry.travel then dequeue(entry) end
  end
  for _, id in ipairs(call('HVALS', base .. 'tickets')) do
    local hold = player(id).hold
    if hold and hold.rev < arg.access and not hold.travel then rehold(player(id), nil) end
  end
end
return finish()
