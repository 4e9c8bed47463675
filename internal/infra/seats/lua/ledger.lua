-- A ledger is one sorted set, KEYS[1]: what somebody is charged for, by the time at which each charge ends.
-- With arg.refund it takes back the charge that ends then. Otherwise it adds or renews one, if arg.most allows.
local call, key, now, arg = redis.call, KEYS[1], tonumber(ARGV[2]), cjson.decode(ARGV[3])

call('ZREMRANGEBYSCORE', key, '-inf', now)
local known = tonumber(call('ZSCORE', key, arg.item) or 0)
if arg.refund then
  if known == arg.refund then call('ZREM', key, arg.item) end
  return '{}'
end

local count = call('ZCARD', key)
if known == 0 and count >= arg.most then
  local room_at = call('ZRANGE', key, count - arg.most, count - arg.most, 'WITHSCORES')[2]
  return string.format('{"wait":%d}', tonumber(room_at) - now)
end
-- A renewal always moves the end, so that the first caller's refund cannot take back the second's charge.
local ends = math.max(now + arg.life, known + 1)
call('ZADD', key, string.format('%d', ends), arg.item)
if call('PTTL', key) < arg.life then call('PEXPIRE', key, string.format('%d', arg.life)) end
return known == 0 and string.format('{"ends":%d}', ends) or '{}'
