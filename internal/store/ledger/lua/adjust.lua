-- Corrects a counter, once. It never goes below its open holds, and a refund comes off its estimates first.
-- KEYS: tombstone, held, estimated, counter    ARGV: amount, the counter's TTL, tombstone TTL, largest total
-- Reply: "adjusted" | "replayed" | "too_large"
local tombstone, held, estimated, counter = unpack(KEYS)
if redis.call('EXISTS', tombstone) == 1 then return {'replayed'} end
local total = tonumber(redis.call('GET', counter) or 0)
local spent = math.max(total - tonumber(redis.call('HGET', held, counter) or 0), 0)
local amount = math.max(tonumber(ARGV[1]), -spent)
if total + amount > tonumber(ARGV[4]) then return {'too_large'} end

redis.call('SET', tombstone, 'done', 'EX', ARGV[3])
if amount ~= 0 then
  redis.call('INCRBY', counter, int(amount))
  redis.call('EXPIRE', counter, ARGV[2])
end
if amount < 0 and redis.call('HINCRBY', estimated, counter, int(amount)) <= 0 then
  redis.call('HDEL', estimated, counter)
end
return {'adjusted'}
