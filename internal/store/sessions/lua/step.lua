-- Appends a step to the transcript and the trace, and extends the lease.
-- ARGV: lease token, lease term, the step
-- Reply: "stored", cancelled, followed | "lease_lost" | "deleted" | "gap"
local term, first = ARGV[6], tonumber(ARGV[9])
if lease ~= token then return lost() end
if first > seq + 1 then return {'gap'} end
redis.call('PEXPIRE', meta, ttl) -- first, so that a full Redis still stores what was paid for
if first > tonumber(seq) then store_step(7) end -- else this is a replay
redis.call('HSET', meta, 'leaseUntil', int(now + term))
touch()
return {'stored', cancel, followed}
