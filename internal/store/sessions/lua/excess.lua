-- Reads the oldest entries that are over the limit: the user's, if they are over their share. Counting and
-- reading in one step makes replicas that evict at the same moment pick the same sessions, and not some each.
-- KEYS: the tenant's index, and the user's if there is one
-- ARGV: most sessions, how many the caller will pass over, batch size, a user's share
-- Reply: "read", entries to remove, session IDs
local all, own = KEYS[1], KEYS[2]
local most, passed, batch, share = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4]
local excess = redis.call('ZCARD', all) - most
if excess <= 0 then return {'read', 0, {}} end

if own and redis.call('ZCARD', own) - share > 0 then
  local oldest, entries = {}, redis.call('ZRANGE', own, '0', int(passed + batch - 1), 'WITHSCORES')
  for i = 1, #entries, 2 do
    -- An entry can outlive its session, whose ID may be another user's by now, with another score.
    local score = redis.call('ZSCORE', all, entries[i])
    if not score then
      redis.call('ZREM', own, entries[i])
    elseif tonumber(score) == tonumber(entries[i + 1]) then
      oldest[#oldest + 1] = entries[i]
    end
  end
  local surplus = redis.call('ZCARD', own) - share
  if surplus > 0 then return {'read', math.min(excess, surplus), oldest} end
end
return {'read', excess, redis.call('ZRANGE', all, '0', int(passed + math.min(excess, batch) - 1))}
