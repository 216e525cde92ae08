-- Replaces those entries of an audit log that are still there. It works on a full Redis.
-- KEYS: log    ARGV: for each entry: its old text, its new text
-- Reply: "rewritten"
local log = KEYS[1]
local ttl = redis.call('PTTL', log)
for i = 1, #ARGV, 2 do
  if redis.call('ZREM', log, ARGV[i]) == 1 then redis.call('ZADD', log, '0', ARGV[i + 1]) end
end
if ttl > 0 then redis.call('PEXPIRE', log, int(ttl)) end -- a log of one entry was gone for a moment
return {'rewritten'}
