-- Adds entries to an audit log, each once, and drops the oldest beyond its bound.
-- KEYS: log    ARGV: most entries, TTL, then for each entry: its text up to the end of its ID, its text
-- Reply: "appended"
local log = KEYS[1]
redis.call('EXPIRE', log, ARGV[2]) -- first, so that a full Redis still records who revoked or erased
for i = 3, #ARGV, 2 do
  if #redis.call('ZRANGEBYLEX', log, '[' .. ARGV[i], '(' .. ARGV[i] .. '~', 'LIMIT', '0', '1') == 0 then
    redis.call('ZADD', log, '0', ARGV[i + 1])
  end
end
redis.call('ZREMRANGEBYRANK', log, '0', int(-1 - ARGV[1]))
redis.call('EXPIRE', log, ARGV[2])
return {'appended'}
