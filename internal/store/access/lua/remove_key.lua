-- Revokes a key. It goes by the index too, so that a resent copy spares a new key of the same name.
-- Reply: "removed"
redis.call('HDEL', records, index) -- first, so that it works on a full Redis
if redis.call('HGET', names, name) == index then remove(name) end
redis.call('SET', last_revocation, int(now_ms())) -- a write even on a replay, for WAIT to confirm
return {'removed'}
