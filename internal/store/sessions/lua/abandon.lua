-- Undoes a begin whose caller never learned of it, or keeps a stalled one from running.
-- ARGV: lease token, turn ID
-- Reply: "abandoned" | "absent"
if not seq then return {'absent'} end

if lease ~= token then
  if not has_ended() then redis.call('HSET', meta, 'endedLeases', with_token()) end
elseif redis.call('HGET', meta, 'turnId') == ARGV[6] then
  withdraw()
  redis.call('HSET', meta, 'turnEndedAt', int(now), 'endedLeases', with_token())
  -- A retry that joined this turn must not take the next one's events for its own.
  if followed then redis.call('HINCRBY', meta, 'lastEvent', '1') end
  wake()
else -- it took over a dead replica's turn, which is now free for the next
  redis.call('HSET', meta, 'leaseUntil', int(now))
  wake()
end
return {'abandoned'}
