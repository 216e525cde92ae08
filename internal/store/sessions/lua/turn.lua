-- What the scripts of a lease's holder share.
-- ARGV: lease token, then the script's own
local token = ARGV[5]
local EVENTS_TTL_MS, EVENT_BATCHES, ENDED_LEASES = 900000, '20000', 16
local lease, seq, last_event, cancel, followed, waiter, ended, key = unpack(redis.call('HMGET', meta,
  'lease', 'seq', 'lastEvent', 'cancel', 'followed', 'waiter', 'endedLeases', 'turnKey'))

local function lost()
  return {seq and 'lease_lost' or 'deleted'}
end

local function has_ended()
  return ended and string.find(ended, token, 1, true)
end

-- Remembers the token, so that a resent finish is known as a replay and a stalled begin is refused.
local function with_token()
  return string.sub(token .. ' ' .. (ended or ''), 1, ENDED_LEASES * (#token + 1))
end

-- This frees memory, so a full Redis lets it be a script's first write, and then allows the rest.
local function release()
  redis.call('HDEL', meta, 'lease', 'leaseUntil', 'cancel', 'followed', 'inputBefore')
end

-- Like release, but also takes back the user's message of a turn that took no step.
local function withdraw()
  local repeats, input = string.match(redis.call('HGET', meta, 'inputBefore') or '0 ', '^(%d+) (.*)')
  release()
  redis.call('HSET', meta, 'lastInput', input, 'repeatCount', repeats)
  redis.call('HINCRBY', meta, 'bytes', int(0 - redis.call('HSTRLEN', transcript, seq)))
  redis.call('HDEL', transcript, seq)
  redis.call('HINCRBY', meta, 'seq', '-1')
  redis.call('HINCRBY', meta, 'commandCount', '-1')
end

-- A batch may overlap the one before it, if that one's reply was lost; readers skip what they have seen.
local function store_events(last_id, batch)
  if tonumber(last_id) <= tonumber(last_event) then return false end
  redis.call('XADD', events, 'MAXLEN', '~', EVENT_BATCHES, last_id .. '-0', 'events', batch)
  redis.call('PEXPIRE', events, int(math.min(EVENTS_TTL_MS, tonumber(ttl)))) -- they must not outlive their session
  redis.call('HSET', meta, 'lastEvent', last_id)
  return true
end

-- Stores the step that starts at ARGV[at]: request counters, context block, first sequence number,
-- number of messages, the messages, then the entries of the trace.
local function store_step(at)
  local first, count = tonumber(ARGV[at + 2]), tonumber(ARGV[at + 3])
  local bytes, traced = 0, 0
  for i = 1, count do
    redis.call('HSET', transcript, int(first + i - 1), ARGV[at + 3 + i])
    bytes = bytes + #ARGV[at + 3 + i]
  end
  for i = at + 4 + count, #ARGV do
    redis.call('HSET', trace, int(redis.call('HINCRBY', meta, 'traceSeq', '1')), ARGV[i])
    traced = traced + #ARGV[i]
  end
  if traced > 0 then redis.call('HINCRBY', meta, 'traceBytes', int(traced)) end
  redis.call('HINCRBY', meta, 'bytes', int(bytes + traced))
  redis.call('HINCRBY', meta, 'seq', ARGV[at + 3])
  redis.call('HSET', meta, 'requestCounters', ARGV[at], 'contextBlock', ARGV[at + 1], 'lastUsedAt', int(now))
end
