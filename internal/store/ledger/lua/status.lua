-- Reads an account's counters at one instant.
-- KEYS: open holds, held, estimated, the overrides, the counters    ARGV: number of overrides
-- Reply: "read", now, whether any hold is overdue, totals, held parts, estimated parts, overrides
local overrides = tonumber(ARGV[1])
local now = now_ms()
local values = redis.call('MGET', unpack(KEYS, 4))
return {
  'read', now,
  #redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', int(now), 'LIMIT', '0', '1'),
  {unpack(values, overrides + 1)},
  redis.call('HMGET', KEYS[2], unpack(KEYS, 4 + overrides)),
  redis.call('HMGET', KEYS[3], unpack(KEYS, 4 + overrides)),
  {unpack(values, 1, overrides)},
}
