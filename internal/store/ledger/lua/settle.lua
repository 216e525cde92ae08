-- Replaces a hold by its charge, once. An expiry is a settle at the whole hold that a late settle corrects.
-- KEYS: open holds, held, estimated, report, report by user, hold, the counters (see counters.lua)
-- ARGV: the types, hold ID, "reported" | "estimated" | "expiry", tombstone TTL, TTL of estimated, TTL of reports,
--       the numbers of the counters to answer with, the row in each report or '', then for each measure of a row: its name, hold, charge
-- Reply: "settled" | "replayed" | "not_due", then for each of those counters: total, held part
local open, held, estimated, hold = KEYS[1], KEYS[2], KEYS[3], KEYS[6]
local id, kind, tombstone_ttl, estimated_ttl, report_ttl, wanted = unpack(ARGV, own, own + 5)
local counters = #KEYS - 6

local state, totals, parts = redis.call('GET', hold), {}, redis.call('HMGET', held, unpack(KEYS, 7))

local function reply(word)
  local answer = {word}
  for i in string.gmatch(wanted, '%d+') do
    i = tonumber(i)
    answer[#answer + 1] = totals[i] or redis.call('GET', KEYS[6 + i]) or 0
    answer[#answer + 1] = parts[i] or 0
  end
  return answer
end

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

local function take_back(hash, field, amount)
  if amount ~= '0' and redis.call('HINCRBY', hash, field, '-' .. amount) <= 0 then redis.call('HDEL', hash, field) end
end

local shrunk, emptied = {}, {}
for i = 1, counters do
  local key, amount, charge, difference, ttl = KEYS[6 + i], type_of(i, counters)
  local delta = state and difference or charge -- an unknown hold was never counted
  if delta ~= '0' then
    totals[i] = redis.call('INCRBY', key, delta)
    if totals[i] < 0 then
      totals[i] = 0
      redis.call('SET', key, '0', 'EX', ttl)
    elseif totals[i] == tonumber(delta) then
      redis.call('EXPIRE', key, ttl)
    end
  end
  if is_open and parts[i] then
    parts[i] = math.max(parts[i] - amount, 0)
    if parts[i] == 0 then
      emptied[#emptied + 1] = key
    else
      shrunk[#shrunk + 1] = key
      shrunk[#shrunk + 1] = int(parts[i])
    end
  end
  if expired then take_back(estimated, key, amount) end
  if kind ~= 'reported' and charge ~= '0' then redis.call('HINCRBY', estimated, key, charge) end
end
if #shrunk > 0 then redis.call('HSET', held, unpack(shrunk)) end
if #emptied > 0 then redis.call('HDEL', held, unpack(emptied)) end
if kind ~= 'reported' then redis.call('EXPIRE', estimated, estimated_ttl) end

for r = 1, 2 do
  local report, row = KEYS[3 + r], ARGV[own + 5 + r]
  for at = own + 8, row ~= '' and #ARGV or 0, 3 do
    local field, charge = row .. ':' .. ARGV[at], ARGV[at + 2]
    if charge ~= '0' and redis.call('HINCRBY', report, field, charge) == tonumber(charge) then
      redis.call('EXPIRE', report, report_ttl)
    end
    if expired then take_back(report, field, ARGV[at + 1]) end
  end
end
return reply('settled')
