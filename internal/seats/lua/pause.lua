-- Stops offering an instance whose link has dropped. Its seats stay as they are.
local i = instance(arg.instance)
if i and i.link == arg.link then
  i.fresh = 0
  put('instances', i.id, i)
  call('SREM', base .. 'shards:' .. i.zone, i.id)
  rank(i)
end
return finish()
