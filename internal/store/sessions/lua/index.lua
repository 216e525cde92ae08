-- Lists a session that is about to be created, and drops some entries whose sessions are sure to have expired.
-- KEYS: the indexes    ARGV: session ID, score, expired score, index TTL
-- Reply: "indexed", entries in the first index
for _, index in ipairs(KEYS) do
  redis.call('ZADD', index, ARGV[2], ARGV[1])
  redis.call('PEXPIRE', index, ARGV[4])
  local expired = redis.call('ZRANGEBYSCORE', index, '-inf', ARGV[3], 'LIMIT', '0', '64')
  if #expired > 0 then redis.call('ZREM', index, unpack(expired)) end
end
return {'indexed', redis.call('ZCARD', KEYS[1])}
