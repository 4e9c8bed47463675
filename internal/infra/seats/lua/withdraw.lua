-- Takes arg.instances off offer. With arg.if_idle it does so only if nobody is in them or waits for them:
-- one step, so that no join gets a ticket to an instance that is about to stop.
if arg.if_idle then
  for _, id in ipairs(arg.instances or {}) do
    if count('used:' .. id) > 0 then out.busy = true end
  end
  if arg.whole and size('lines') > 0 then out.busy = true end
  if out.busy then return finish() end
end
for _, id in ipairs(arg.instances or {}) do
  if exhausted() or not withdraw(id) then
    out.more = true
    break
  end
end
out.due = nil
return finish()
