-- Empties the transcript, the trace or working memory. Sequence numbers go on from where they were.
-- ARGV: "transcript" | "trace" | "memory"
-- Reply: "cleared" | "busy" | "absent"
local owner, lease, lease_until, seq, trace_seq, bytes, trace_bytes, memory_bytes = unpack(redis.call('HMGET', meta,
  'owner', 'lease', 'leaseUntil', 'seq', 'traceSeq', 'bytes', 'traceBytes', 'memoryBytes'))
if not visible(owner) then return {'absent'} end
bytes, trace_bytes, memory_bytes = bytes or 0, trace_bytes or 0, memory_bytes or 0

-- Each case deletes first, so that it works on a full Redis.
if ARGV[5] == 'trace' then
  redis.call('UNLINK', trace)
  redis.call('HSET', meta, 'traceClearedTo', trace_seq or '0', 'traceBytes', '0', 'bytes', int(bytes - trace_bytes))
elseif ARGV[5] == 'memory' then
  redis.call('UNLINK', memory)
  redis.call('HSET', meta, 'memoryBytes', '0', 'contextBlock', '', 'bytes', int(bytes - memory_bytes))
elseif alive(lease, lease_until) then
  return {'busy'}
else
  -- Records and events repeat the transcript's text. A turn whose replica is gone goes with its messages.
  redis.call('UNLINK', transcript, turns, events)
  redis.call('HDEL', meta, 'window', 'lastInput', 'inputBefore', 'lease', 'leaseUntil', 'cancel', 'followed', 'turnFirstEvent')
  redis.call('HSET', meta, 'clearedTo', seq or '0', 'bytes', int(trace_bytes + memory_bytes))
end
return {'cleared'}
