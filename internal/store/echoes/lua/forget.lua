-- Deletes some of a user's echoes.
-- Reply: "forgotten", how many are left
drop(redis.call('ZRANGE', index, '0', '499'))
return {'forgotten', redis.call('ZCARD', index)}
