-- Undoes a begin whose caller never learned of it, or keeps a stalled one from running.
-- ARGV: lease token, turn ID
-- Reply: "abandoned" | "absent"
local token, turn_id = unpack(ARGV, 5)
local lease, last_turn, seq, ended = unpack(redis.call('HMGET', meta, 'lease', 'turnId', 'seq', 'endedLeases'))
if not seq then return {'absent'} end

if lease ~= token then
  if not (ended and string.find(ended, token, 1, true)) then
    redis.call('HSET', meta, 'endedLeases', with_token(ended, token))
  end
elseif last_turn == turn_id then
  release()
  withdraw(seq)
  redis.call('HSET', meta, 'turnEndedAt', int(now), 'endedLeases', with_token(ended, token))
  wake()
else -- it took over a dead replica's turn, which is now free for the next
  redis.call('HSET', meta, 'leaseUntil', int(now))
  wake()
end
return {'abandoned'}
