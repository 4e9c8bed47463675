-- Takes away a player's way into a party's dungeon. If they are in it they stay, until they leave.
local i, p = instance(arg.instance), player(arg.player)
if not i or not i.claim then return finish() end
i.barred = i.barred or {}
i.barred[p.id], i.members[p.id] = true, nil
put('instance:' .. i.id, i)
release_claim(i, 'player:' .. p.id)
if p.hold and p.hold.instance == i.id then set_hold(p, nil) end
local entry = entry_of(p.id)
if entry and entry.claim == i.claim then dequeue(entry) end
return finish()
