-- Counts who waits in each line, says why its first entry does, and changes nothing.
local lines = call('HGETALL', base .. 'lines')
for n = 1, #lines, 2 do
  local name = lines[n]
  local because = why(head(name))
  out.lines = out.lines or {}
  table.insert(out.lines, {zone = name ~= GATE and name or '', players = tonumber(lines[n + 1]), reason = because.reason, detail = because.detail})
end
return finish()
