-- Reads a page of the transcript or the trace.
-- ARGV: "transcript" | "trace", after, how many from the end or -1, page size
-- Reply: "read", first sequence number, last one stored, entries | "absent"
local of_trace = ARGV[5] == 'trace'
local owner, last, cleared = unpack(redis.call('HMGET', meta, 'owner',
  of_trace and 'traceSeq' or 'seq', of_trace and 'traceClearedTo' or 'clearedTo'))
if not visible(owner) then return {'absent'} end
last = tonumber(last or 0)
local first = math.max(tonumber(cleared or 0), tonumber(ARGV[6]), ARGV[7] == '-1' and 0 or last - ARGV[7]) + 1
return {'read', first, last, read_into({}, of_trace and trace or transcript, first, math.min(last, first + ARGV[8] - 1))}
