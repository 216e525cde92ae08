-- Makes an empty session, unless there is one.
-- ARGV: incarnation
-- Reply: "present" | "absent" (it is another user's)
local owner = redis.call('HGET', meta, 'owner')
if owner then return {visible(owner) and 'present' or 'absent'} end
redis.call('HSET', meta, 'owner', user, 'incarnation', ARGV[5], 'createdAt', int(now), 'lastUsedAt', int(now))
touch()
return {'present'}
