-- Stores a key under a name that is free, and drops some keys that have expired.
-- ARGV: record, expiry or 0, most keys
-- Reply: "added" | "taken" | "too_many"
local record, expires, most = unpack(ARGV, 3)
local now = now_ms()
local holder = redis.call('HGET', names, name)
local holder_expires = redis.call('ZSCORE', expiries, name)
if holder and holder ~= index and not (holder_expires and tonumber(holder_expires) <= now) then return {'taken'} end
local expired = redis.call('ZRANGEBYSCORE', expiries, '-inf', int(now), 'LIMIT', '0', '64')
if not holder and redis.call('HLEN', names) - #expired >= tonumber(most) then return {'too_many'} end

if holder then remove(name) end -- it has expired, or this is a replay
for _, old in ipairs(expired) do remove(old) end
redis.call('HSET', records, index, record)
redis.call('HSET', names, name, index)
if expires ~= '0' then redis.call('ZADD', expiries, expires, name) end
return {'added'}
