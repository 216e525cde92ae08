-- Reads the oldest entries that are over the limit. Counting and reading in one step makes replicas
-- that evict at the same moment pick the same sessions, and not a share each.
-- KEYS: the tenant's index    ARGV: most sessions, how many the caller will pass over, batch size
-- Reply: "read", entries over the limit, session IDs
local excess = redis.call('ZCARD', KEYS[1]) - ARGV[1]
if excess <= 0 then return {'read', 0, {}} end
return {'read', excess, redis.call('ZRANGE', KEYS[1], '0', int(ARGV[2] + math.min(excess, tonumber(ARGV[3])) - 1))}
