-- Stores and lists an echo, and drops some that have expired or are over the limit.
-- ARGV: escaped ID, echo, its life, the time, the index's life, most echoes
-- Reply: "kept"
local id, echo, life, now, index_life, most = unpack(ARGV, 2)
redis.call('SET', prefix .. id, echo, 'PX', life)
redis.call('ZADD', index, now, id)
redis.call('PEXPIRE', index, index_life)
drop(redis.call('ZRANGEBYSCORE', index, '-inf', int(now - index_life), 'LIMIT', '0', '64'))
local excess = redis.call('ZCARD', index) - most
if excess > 0 then drop(redis.call('ZRANGE', index, '0', int(excess - 1))) end
return {'kept'}
