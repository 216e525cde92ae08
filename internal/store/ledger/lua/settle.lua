-- Replaces a hold by its charge, once. An expiry is a settle at the whole hold that a late settle corrects.
-- KEYS: hold, open holds, held, estimated, report, report by user, the counters
-- ARGV: hold ID, "reported" | "estimated" | "expiry", tombstone TTL, TTL of estimated, TTL of reports,
--       for each counter: hold, charge, charge less hold, TTL,
--       then for each report field: which report (1 or 2), field, hold, charge
-- Reply: "settled" | "replayed" | "not_due", totals, held parts
local hold, open, held, estimated = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local id, kind, tombstone_ttl, estimated_ttl, report_ttl = unpack(ARGV, 1, 5)
local counters = #KEYS - 6

local function reply(word)
  return {word, redis.call('MGET', unpack(KEYS, 7)), redis.call('HMGET', held, unpack(KEYS, 7))}
end

local state = redis.call('GET', hold)
if state == 'settled' then return reply('replayed') end
local expired = state == 'expired'
local is_open = state and not expired
if kind == 'expiry' then
  local deadline = redis.call('ZSCORE', open, id)
  if not is_open or not deadline or tonumber(deadline) > now_ms() then return reply('not_due') end
end

-- The first write frees memory, so that a full Redis still records what was spent.
redis.call('ZREM', open, id)
redis.call('SET', hold, kind == 'expiry' and 'expired' or 'settled', 'EX', tombstone_ttl)

local emptied = {}
for i = 1, counters do
  local key = KEYS[6 + i]
  local amount, charge, difference, ttl = unpack(ARGV, 2 + i * 4, 5 + i * 4)
  local delta = state and difference or charge -- an unknown hold was never counted
  if delta ~= '0' then
    local total = redis.call('INCRBY', key, delta)
    if total < 0 then
      redis.call('SET', key, '0', 'EX', ttl)
    elseif total == tonumber(delta) then
      redis.call('EXPIRE', key, ttl)
    end
  end
  if state and amount ~= '0' then
    if redis.call('HINCRBY', is_open and held or estimated, key, '-' .. amount) <= 0 then emptied[#emptied + 1] = key end
  end
end
if #emptied > 0 then redis.call('HDEL', is_open and held or estimated, unpack(emptied)) end

if kind ~= 'reported' then
  for i = 1, counters do
    local charge = ARGV[3 + i * 4]
    if charge ~= '0' then redis.call('HINCRBY', estimated, KEYS[6 + i], charge) end
  end
  redis.call('EXPIRE', estimated, estimated_ttl)
end

for at = 6 + counters * 4, #ARGV, 4 do
  local report, field, amount, charge = KEYS[4 + ARGV[at]], ARGV[at + 1], ARGV[at + 2], ARGV[at + 3]
  if charge ~= '0' and redis.call('HINCRBY', report, field, charge) == tonumber(charge) then
    redis.call('EXPIRE', report, report_ttl)
  end
  if expired and amount ~= '0' and redis.call('HINCRBY', report, field, '-' .. amount) <= 0 then
    redis.call('HDEL', report, field)
  end
end
return reply('settled')
