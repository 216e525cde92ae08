-- Stores a turn's last step, its last events and its record, and gives up the lease.
-- ARGV: lease token, ID of the last event or 0, events, record or '', window, "1" to withdraw, the step
-- Reply: "stored" | "lease_lost" | "deleted" | "gap"
local last_id, batch, record, window, withdraw = unpack(ARGV, 6, 10)
local RECORDS, ENDED_LEASES = 1000, 16
local ended, key = unpack(redis.call('HMGET', meta, 'endedLeases', 'turnKey'))

if lease ~= token then
  if not (ended and string.find(ended, token, 1, true)) then return lost() end
  touch() -- a replay; this is a write for WAIT to confirm
  return {'stored'}
end
if tonumber(ARGV[13]) ~= seq + 1 then return {'gap'} end

-- The first write frees memory, so that a full Redis still stores what was paid for.
redis.call('HDEL', meta, 'lease', 'leaseUntil', 'cancel', 'followed')
store_step(11)
store_events(last_id, batch)
if withdraw == '1' then
  redis.call('HINCRBY', meta, 'bytes', int(0 - redis.call('HSTRLEN', transcript, seq)))
  redis.call('HDEL', transcript, seq)
  redis.call('HINCRBY', meta, 'seq', '-1')
  redis.call('HINCRBY', meta, 'commandCount', '-1')
elseif record ~= '' then
  -- The records are a ring: each takes the place of the oldest.
  local slot = 'slot:' .. int(redis.call('HINCRBY', turns, 'count', '1') % RECORDS)
  local oldest = redis.call('HGET', turns, slot)
  if oldest then redis.call('HDEL', turns, 'key:' .. oldest) end
  redis.call('HSET', turns, slot, key, 'key:' .. key, record)
end
redis.call('HSET', meta, 'window', window, 'turnEndedAt', int(now),
  'endedLeases', string.sub(token .. ' ' .. (ended or ''), 1, ENDED_LEASES * (#token + 1)))
touch()
if waiter or followed then wake() end
return {'stored'}
