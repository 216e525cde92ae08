-- What the scripts that change a key start with.
-- KEYS: records, the tenant's names, the tenant's expiries, last revocation
-- ARGV: the key's name, its index, then the script's own
local records, names, expiries, last_revocation = unpack(KEYS)
local name, index = ARGV[1], ARGV[2]

local function remove(doomed)
  redis.call('HDEL', records, redis.call('HGET', names, doomed) or '')
  redis.call('HDEL', names, doomed)
  redis.call('ZREM', expiries, doomed)
end
