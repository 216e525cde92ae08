-- Takes the lease, records a turn, stores its message, and returns what its prompt needs.
-- ARGV: lease token, lease term, "1" to create the session, turn ID, Idempotency-Key, fingerprint, agent,
--       input, message, earlier turns wanted, storage limit or -1, "1" if streamed, onBusy, waited
-- Reply: "absent" | "foreign" | "key_reused" | "busy" | "stale" | "full", bytes
--      | "finished", record | "running", turn ID, first event
--      | "begun" | "orphaned", now, meta values, history, the turn's messages, working memory
local token, term, create, turn_id, key, fingerprint, agent, input, message, wanted, storage_limit, streamed,
  on_busy, waited = unpack(ARGV, 5)
local CLAIM_MS, EVENT_JUMP = 300, 1000000

local owner, lease, lease_until, last_turn, last_key, last_fingerprint, first_event, seq, bytes, last_event, waiter,
  ended, incarnation, window, commands, repeats, last_input = unpack(redis.call('HMGET', meta, 'owner', 'lease',
  'leaseUntil', 'turnId', 'turnKey', 'turnFingerprint', 'turnFirstEvent', 'seq', 'bytes', 'lastEvent', 'waiter',
  'endedLeases', 'incarnation', 'window', 'commandCount', 'repeatCount', 'lastInput'))

-- values are the meta values of the reply, if the caller has them at hand.
local function started(word, values)
  touch()
  values = values or redis.call('HMGET', meta, 'turnId', 'turnKey', 'turnFingerprint', 'turnFirstEvent', 'turnFirstSeq',
    'turnStartedAt', 'requestCounters', 'cancel', 'incarnation', 'window', 'commandCount', 'repeatCount', 'bytes',
    'lastEvent', 'seq')
  local spans = {}
  for first, more in string.gmatch(window or '', '(%d+)%+(%d+)') do
    first = tonumber(first)
    spans[#spans + 1] = {first, first + more}
  end
  -- Turns that lie next to each other are read together.
  local history, from = {}, nil
  for i = math.max(#spans - wanted, 0) + 1, #spans do
    from = from or spans[i][1]
    if i == #spans or spans[i + 1][1] ~= spans[i][2] + 1 then
      read_into(history, transcript, from, spans[i][2])
      from = nil
    end
  end
  local current = word == 'orphaned' and read_into({}, transcript, tonumber(values[5]), tonumber(values[15])) or {}
  return {word, now, values, history, current, redis.call('HGETALL', memory)}
end

if not owner and create ~= '1' then return {'absent'} end
if owner and owner ~= user then return {'foreign'} end
if lease == token then return started(last_turn == turn_id and 'begun' or 'orphaned') end
if ended and string.find(ended, token, 1, true) then return {'stale'} end

local record = key ~= '' and redis.call('HGET', turns, 'key:' .. key)
if record then
  touch() -- a write, for WAIT to confirm the turn that is being acknowledged
  return {'finished', record}
end

-- The oldest waiter of all replicas goes next.
local since, behind = now - waited, false
if waiter then
  local who, from, expires = string.match(waiter, '(%S+) (%S+) (%S+)')
  behind = who ~= turn_id and tonumber(expires) > now and tonumber(from) <= since
end

if lease then
  local same = key ~= '' and key == last_key
  if same and fingerprint ~= last_fingerprint then return {'key_reused'} end
  if not alive(lease, lease_until) then
    redis.call('HSET', meta, 'lease', token, 'leaseUntil', int(now + term), 'lastEvent', int(last_event + EVENT_JUMP))
    return started('orphaned')
  end
  if same then
    redis.call('HSETNX', meta, 'followed', '0')
    return {'running', last_turn, first_event}
  end
  if on_busy == 'interrupt' and redis.call('HSETNX', meta, 'cancel', '1') == 1 then wake() end
end
if lease or behind then
  if on_busy ~= 'reject' and not behind then
    redis.call('HSET', meta, 'waiter', table.concat({turn_id, int(since), int(now + CLAIM_MS)}, ' '))
  end
  return {'busy'}
end

seq, bytes, last_event = int((seq or 0) + 1), tonumber(bytes or 0), last_event or '0'
if storage_limit ~= '-1' and bytes + #message > tonumber(storage_limit) then return {'full', bytes} end

local at, before = int(now), (repeats or '0') .. ' ' .. (last_input or '')
bytes, commands = int(bytes + #message), int((commands or 0) + 1)
repeats, first_event = last_input == input and int(repeats + 1) or '0', streamed == '1' and int(last_event + 1) or '0'
-- A full Redis refuses only a script's first write, and only if it is one that takes memory.
redis.call('HSET', transcript, seq, message)
if not owner then redis.call('HSET', meta, 'owner', user, 'incarnation', token, 'createdAt', at) end
redis.call('HSET', meta, 'lease', token, 'leaseUntil', int(now + term), 'lastUsedAt', at, 'agent', agent,
  'lastInput', input, 'repeatCount', repeats, 'commandCount', commands, 'seq', seq, 'bytes', bytes,
  'lastEvent', last_event, 'turnId', turn_id, 'turnKey', key, 'turnFingerprint', fingerprint, 'turnFirstSeq', seq,
  'turnStartedAt', at, 'turnFirstEvent', first_event, 'requestCounters', '{}', 'inputBefore', before)
if waiter then redis.call('HDEL', meta, 'waiter') end
return started('begun', {turn_id, key, fingerprint, first_event, seq, at, '{}', '0', incarnation or token, window or '',
  commands, repeats, bytes, last_event})
