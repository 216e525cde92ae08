-- Asks the lease's holder to stop. It names the turn, so that a resent copy cannot stop the next one.
-- ARGV: turn ID
-- Reply: "cancelled" | "idle" | "absent"
local owner, lease, turn_id = unpack(redis.call('HMGET', meta, 'owner', 'lease', 'turnId'))
if not visible(owner) then return {'absent'} end
if not lease or turn_id ~= ARGV[5] then return {'idle'} end
redis.call('PEXPIRE', meta, ttl) -- first, so that a full Redis can still stop a turn
redis.call('HSET', meta, 'cancel', '1')
wake()
return {'cancelled'}
