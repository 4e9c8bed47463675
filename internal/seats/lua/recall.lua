-- Reads where a player's last quick play led, or records arg.proxy as that. These keys are a player's, not a proxy's.
if arg.proxy then call('SET', base .. 'quick', arg.proxy, 'PX', 3600000) end
out.proxy = call('GET', base .. 'quick') or nil
return finish()
