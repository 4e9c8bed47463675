-- Counts who waits in each line, says why its first entry does, and changes nothing.
resume('lines', function(name)
  local because = why(head(name))
  out.lines = out.lines or {}
  table.insert(out.lines, {
    zone = name ~= GATE and name or '', players = waiting_in(name), reason = because.reason, detail = because.detail,
  })
end)
return finish()
