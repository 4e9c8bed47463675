-- Turns a held seat into a taken one.
local i = instance(arg.instance)
if i then enter(i, arg.who) end
return finish()
