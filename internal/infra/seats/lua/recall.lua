-- Reads where a player's last quick play led, or records arg.proxy as that. Its one key is a player's, not a proxy's.
local arg = cjson.decode(ARGV[3])
if arg.proxy then redis.call('SET', KEYS[1], arg.proxy, 'PX', 3600000) end
local proxy = redis.call('GET', KEYS[1])
return proxy and cjson.encode({proxy = proxy}) or '{}'
