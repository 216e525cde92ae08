-- Takes room for one call in every counter of an account, or in none.
-- KEYS: open holds, held, claims, hold, the overrides, the counters (see counters.lua)
-- ARGV: the types, hold ID, record, window start, window end, lifetime, retention, waiter ID, waited,
--       is it the last try, number of overrides, what the caller took each to be,
--       then for each cap: its counter's number, the room needed, the cap
-- Reply: word, now, whether any hold is overdue, then by word:
--   "granted" | "settled" | "wrong_day" | "overridden", overrides
--   | "short", totals, held parts | "wait", totals, held parts, the counter to wait for
local open, held, claims, hold = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local id, record, window_start, window_end, lifetime, retention, waiter, waited, last_try = unpack(ARGV, own, own + 8)
local overrides = tonumber(ARGV[own + 9])
local before = 4 + overrides -- keys before the counters
local counters = #KEYS - before
local CLAIM_MS = 300
local now = now_ms()

local values = redis.call('MGET', unpack(KEYS, 4, before))
if values[1] == record then
  redis.call('EXPIRE', hold, retention) -- a write, for WAIT to confirm
  return {'granted', now, 0}
elseif values[1] then
  return {'settled', now, 0}
end
if now < tonumber(window_start) or now >= tonumber(window_end) then return {'wrong_day', now, 0} end
for i = 1, overrides do
  if (values[1 + i] or '') ~= ARGV[own + 9 + i] then return {'overridden', now, 0, {unpack(values, 2)}} end
end

local parts = redis.call('HMGET', held, unpack(KEYS, before + 1))
local overdue = #redis.call('ZRANGEBYSCORE', open, '-inf', int(now), 'LIMIT', '0', '1')
local claimed = redis.call('EXISTS', claims) == 1 and redis.call('HMGET', claims, unpack(KEYS, before + 1)) or {}
local since = now - tonumber(waited)
local short, blocker, behind, mine = false, nil, false, {}

for at = own + 10 + overrides, #ARGV, 3 do
  local i, amount = tonumber(ARGV[at]), tonumber(ARGV[at + 1])
  -- An older waiter's room is not ours to take, or large holds would starve.
  local reserved = 0
  if claimed[i] then
    local who, from, needs, expires = string.match(claimed[i], '(%S+) (%S+) (%S+) (%S+)')
    if who == waiter or tonumber(expires) <= now then
      mine[i] = who
    elseif tonumber(from) <= since then
      reserved = tonumber(needs)
    end
  end
  local total = tonumber(redis.call('GET', KEYS[before + i]) or 0)
  local room = ARGV[at + 2] - total
  if amount + reserved > room then
    blocker, behind = i, reserved > 0
    short = short or amount > room + math.min(tonumber(parts[i] or 0), total)
  end
end

local totals = blocker and redis.call('MGET', unpack(KEYS, before + 1))
if blocker and not short and last_try ~= '1' then
  -- Claim only the narrowest counter, so that one user's wait delays no other; keep earlier claims alive.
  for i = 1, counters do
    if mine[i] == waiter or (i == blocker and not behind) then
      local needs = type_of(i, counters)
      redis.call('HSET', claims, KEYS[before + i], table.concat({waiter, int(since), needs, int(now + CLAIM_MS)}, ' '))
      redis.call('PEXPIRE', claims, int(CLAIM_MS))
    end
  end
  return {'wait', now, overdue, totals, parts, blocker - 1}
end

-- A full Redis refuses only a script's first write, and only if it is one that takes memory.
if not blocker then redis.call('SET', hold, record, 'EX', retention) end
for i in pairs(mine) do redis.call('HDEL', claims, KEYS[before + i]) end
if blocker then return {short and 'short' or 'wait', now, overdue, totals, parts, blocker - 1} end

local grown, fresh = {}, false
for i = 1, counters do
  local key, amount, _, _, ttl = KEYS[before + i], type_of(i, counters)
  if amount ~= '0' then
    if redis.call('INCRBY', key, amount) == tonumber(amount) then redis.call('EXPIRE', key, ttl) end
    grown[#grown + 1] = key
    grown[#grown + 1] = parts[i] and int(parts[i] + amount) or amount
    fresh = fresh or (i <= types and not parts[i])
  end
end
if #grown > 0 then redis.call('HSET', held, unpack(grown)) end
redis.call('ZADD', open, int(now + lifetime), id)
if fresh or #grown == 0 then -- no other hold of today is open, so these keys may be new
  redis.call('EXPIRE', open, retention)
  redis.call('EXPIRE', held, retention)
end
return {'granted', now, overdue}
