-- Reads stored events, and tells a running turn that someone is reading them, so that it stores them sooner.
-- ARGV: ID of the last event seen, or -1 for the start of the last turn
-- Reply: "read", first event, last event, is open, is alive, batches | "absent"
local owner, lease, lease_until, first_event, last_event, followed = unpack(redis.call('HMGET', meta,
  'owner', 'lease', 'leaseUntil', 'turnFirstEvent', 'lastEvent', 'followed'))
if not visible(owner) then return {'absent'} end
if lease and followed ~= '1' then
  redis.pcall('HSET', meta, 'followed', '1') -- a full Redis can still be read
  wake()
end
local from, batches = ARGV[5] == '-1' and tonumber(first_event or 0) or ARGV[5] + 1, {}
if from > 0 then
  for i, entry in ipairs(redis.call('XRANGE', events, int(from) .. '-0', '+', 'COUNT', '200')) do
    batches[i] = entry[2][2]
  end
end
if #batches > 0 then redis.pcall('HSET', meta, 'lastEvent', last_event) end -- a write, for WAIT to confirm
return {'read', first_event, last_event, lease and 1 or 0, alive(lease, lease_until) and 1 or 0, batches}
