-- Takes a deleted session out of the indexes, unless it has been created anew since.
-- KEYS: the indexes    ARGV: session ID, highest score to remove
-- Reply: "done"
for _, index in ipairs(KEYS) do
  local score = redis.call('ZSCORE', index, ARGV[1])
  if score and tonumber(score) <= tonumber(ARGV[2]) then redis.call('ZREM', index, ARGV[1]) end
end
return {'done'}
