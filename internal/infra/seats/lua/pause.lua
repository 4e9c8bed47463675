-- Stops offering an instance whose link has dropped.
local i = instance(arg.instance)
if i and i.link == arg.link then pause(i) end
return finish()
