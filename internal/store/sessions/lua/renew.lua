-- Extends the lease, and stores the events since the last renewal.
-- ARGV: lease token, lease term, ID of the last event or 0, events
-- Reply: "renewed", cancelled, followed | "lease_lost" | "deleted"
local term, last_id, batch = unpack(ARGV, 6)
if lease ~= token then return lost() end
touch() -- first, because a full Redis lets a script go on once it has written
redis.call('HSET', meta, 'leaseUntil', int(now + term))
if store_events(last_id, batch) and followed == '1' then wake() end
return {'renewed', cancel, followed}
