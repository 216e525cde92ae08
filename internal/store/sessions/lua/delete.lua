-- Deletes a session, which stops its turn.
-- ARGV: "1" to spare a running session
-- Reply: "deleted", owner | "busy" | "absent" | "foreign"
local owner, lease, lease_until = unpack(redis.call('HMGET', meta, 'owner', 'lease', 'leaseUntil'))
if not owner then return {'absent'} end
if not visible(owner) then return {'foreign'} end
if ARGV[5] == '1' and alive(lease, lease_until) then return {'busy'} end
redis.call('UNLINK', unpack(KEYS))
if lease then wake() end
return {'deleted', owner}
