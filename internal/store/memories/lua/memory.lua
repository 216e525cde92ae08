-- Reads or changes one owner's facts and episodes. A fact is stored as its expiry in milliseconds
-- (0 for none), a space, and its JSON.
-- KEYS: facts, episodes, the owning session's meta
-- ARGV: action, the session's incarnation or '' for a user, storage limit or -1, then by action:
--   "read", episodes wanted | "set", key, fact, most facts | "delete", key | "add", episode, most episodes
-- Reply: "read", bytes, facts, episodes | "stored", bytes | "full", bytes, bytes needed | "too_many" | "gone"
local facts, episodes, meta = unpack(KEYS)
local action, incarnation, storage_limit = unpack(ARGV, 1, 3)
if incarnation ~= '' and redis.call('HGET', meta, 'incarnation') ~= incarnation then return {'gone'} end

local now, bytes, live, sizes = now_ms(), 0, {}, {}
local stored = redis.call('HGETALL', facts)
for i = 1, #stored, 2 do
  local key, fact = stored[i], stored[i + 1]
  local expires = tonumber(string.match(fact, '^%d+') or 0)
  if expires > 0 and expires <= now then
    redis.call('HDEL', facts, key)
  else
    live[#live + 1], live[#live + 2], sizes[key] = key, fact, #key + #fact
    bytes = bytes + sizes[key]
  end
end
local summaries = redis.call('LRANGE', episodes, '0', '-1')
for _, episode in ipairs(summaries) do bytes = bytes + #episode end

if action == 'read' then
  return {'read', bytes, live, {unpack(summaries, math.max(#summaries - ARGV[4], 0) + 1)}}
elseif action == 'delete' then
  redis.call('HDEL', facts, ARGV[4])
  return {'stored', bytes - (sizes[ARGV[4]] or 0)}
end

local growth
if action == 'set' then
  if not sizes[ARGV[4]] and #live / 2 >= tonumber(ARGV[6]) then return {'too_many'} end
  growth = #ARGV[4] + #ARGV[5] - (sizes[ARGV[4]] or 0)
else
  for _, episode in ipairs(summaries) do
    if episode == ARGV[4] then return {'stored', bytes} end -- a replay
  end
  growth = #ARGV[4] - (#summaries >= tonumber(ARGV[5]) and #summaries[1] or 0)
end
if storage_limit ~= '-1' and growth > 0 and bytes + growth > tonumber(storage_limit) then
  return {'full', bytes, growth}
end

if action == 'set' then
  redis.call('HSET', facts, ARGV[4], ARGV[5])
else
  redis.call('RPUSH', episodes, ARGV[4])
  redis.call('LTRIM', episodes, '-' .. ARGV[5], '-1')
end
if incarnation ~= '' then -- a session's memory expires with it
  redis.call('PEXPIRE', action == 'set' and facts or episodes, int(redis.call('PTTL', meta)))
end
return {'stored', bytes + growth}
