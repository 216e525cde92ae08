-- Stores a turn's last step, its last events and its record, and gives up the lease.
-- ARGV: lease token, ID of the last event or 0, events, record or '', window, "1" to withdraw, the step
-- Reply: "stored" | "lease_lost" | "deleted" | "gap"
local last_id, batch, record, window, withdrawn = unpack(ARGV, 6, 10)
local RECORDS = 1000

if lease ~= token then
  if not has_ended() then return lost() end
  touch() -- a replay; this is a write for WAIT to confirm
  return {'stored'}
end
if tonumber(ARGV[13]) ~= seq + 1 then return {'gap'} end

-- First, so that a full Redis still stores what was paid for.
if withdrawn == '1' then withdraw() else release() end
store_step(11)
store_events(last_id, batch)
if withdrawn ~= '1' and record ~= '' then
  -- The records are a ring: each takes the place of the oldest.
  local slot = 'slot:' .. int(redis.call('HINCRBY', turns, 'count', '1') % RECORDS)
  local oldest = redis.call('HGET', turns, slot)
  if oldest then redis.call('HDEL', turns, 'key:' .. oldest) end
  redis.call('HSET', turns, slot, key, 'key:' .. key, record)
end
redis.call('HSET', meta, 'window', window, 'turnEndedAt', int(now), 'endedLeases', with_token())
touch()
if waiter or followed then wake() end
return {'stored'}
