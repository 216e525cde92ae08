-- What the scripts that end a lease share.
local ENDED_LEASES = 16

-- Remembers a token, so that a resent finish is known as a replay and a stalled begin is refused.
local function with_token(ended, token)
  return string.sub(token .. ' ' .. (ended or ''), 1, ENDED_LEASES * (#token + 1))
end

-- This frees memory, so a full Redis lets it be a script's first write, and then allows the rest.
local function release()
  redis.call('HDEL', meta, 'lease', 'leaseUntil', 'cancel', 'followed')
end

-- Takes back the user's message of a turn that took no step.
local function withdraw(seq)
  redis.call('HINCRBY', meta, 'bytes', int(0 - redis.call('HSTRLEN', transcript, seq)))
  redis.call('HDEL', transcript, seq)
  redis.call('HINCRBY', meta, 'seq', '-1')
  redis.call('HINCRBY', meta, 'commandCount', '-1')
end
