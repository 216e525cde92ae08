-- Reads working memory, or sets or deletes one entry of it.
-- ARGV: "read" | "set" | "delete", lease token or '', key, value, most entries, storage limit or -1
-- Reply: "read", entries | "stored", bytes, owner if it changed | "full", bytes, bytes needed
--      | "too_many" | "lease_lost" | "absent"
local action, token, key, value, most, storage_limit = unpack(ARGV, 5)
local owner, lease, bytes = unpack(redis.call('HMGET', meta, 'owner', 'lease', 'bytes'))
if not visible(owner) then return {'absent'} end
if action == 'read' then return {'read', redis.call('HGETALL', memory)} end
if token ~= '' and lease ~= token then return {'lease_lost'} end

local old = redis.call('HSTRLEN', memory, key)
local growth = (action == 'set' and #key + #value or 0) - (old > 0 and #key + old or 0)
bytes = tonumber(bytes or 0)
if action == 'delete' then
  if redis.call('HDEL', memory, key) == 0 then return {'stored', bytes} end
elseif old == 0 and redis.call('HLEN', memory) >= tonumber(most) then
  return {'too_many'}
elseif storage_limit ~= '-1' and growth > 0 and bytes + growth > tonumber(storage_limit) then
  return {'full', bytes, growth}
else
  redis.call('HSET', memory, key, value)
end
redis.call('HINCRBY', meta, 'memoryBytes', int(growth))
redis.call('HSET', meta, 'bytes', int(bytes + growth), 'lastUsedAt', int(now))
touch()
return {'stored', bytes + growth, owner}
