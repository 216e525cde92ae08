-- Takes room for one call in every counter of an account, or in none.
-- KEYS: hold, open holds, held, claims, the overrides, the counters (widest scope first)
-- ARGV: hold ID, record, window start, window end, lifetime, retention, waiter ID, waited, is it the last try,
--       number of overrides, what the caller took each to be, then for each counter: amount, cap or '', TTL
-- Reply: word, now, whether any hold is overdue, then by word:
--   "granted" | "settled" | "wrong_day" | "overridden", overrides
--   | "short", totals, held parts | "wait", totals, held parts, the counter to wait for
local hold, open, held, claims = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local id, record, window_start, window_end, lifetime, retention, waiter, waited, last_try = unpack(ARGV, 1, 9)
local overrides = tonumber(ARGV[10])
local first_counter, first_arg = 5 + overrides, 11 + overrides
local counters = #KEYS - first_counter + 1
local CLAIM_MS = 300
local now = now_ms()

local state = redis.call('GET', hold)
if state == record then
  redis.call('EXPIRE', hold, retention) -- a write, for WAIT to confirm
  return {'granted', now, 0}
elseif state then
  return {'settled', now, 0}
end
if now < tonumber(window_start) or now >= tonumber(window_end) then return {'wrong_day', now, 0} end

local values = redis.call('MGET', unpack(KEYS, 5))
for i = 1, overrides do
  if (values[i] or '') ~= ARGV[10 + i] then return {'overridden', now, 0, {unpack(values, 1, overrides)}} end
end

local overdue = #redis.call('ZRANGEBYSCORE', open, '-inf', int(now), 'LIMIT', '0', '1')
local claimed = redis.call('HMGET', claims, unpack(KEYS, first_counter))
local since = now - tonumber(waited)
local blocker, mine, tight = nil, {}, {}

for i = 1, counters do
  local at = first_arg + (i - 1) * 3
  local amount, cap = tonumber(ARGV[at]), tonumber(ARGV[at + 1])
  if cap and amount > 0 then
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
    local room = cap - tonumber(values[overrides + i] or 0)
    if amount + reserved > room then
      blocker = i
      tight[i] = {amount = amount, room = room, behind = reserved > 0}
    end
  end
end

local function drop_claims()
  for i in pairs(mine) do redis.call('HDEL', claims, KEYS[first_counter + i - 1]) end
end

if blocker then
  local totals = {unpack(values, overrides + 1)}
  local parts = redis.call('HMGET', held, unpack(KEYS, first_counter))
  for i, counter in pairs(tight) do
    if counter.amount > counter.room + math.min(tonumber(parts[i] or 0), tonumber(totals[i] or 0)) then
      drop_claims()
      return {'short', now, overdue, totals, parts}
    end
  end
  if last_try == '1' then
    drop_claims()
    return {'wait', now, overdue, totals, parts, blocker - 1}
  end
  -- Claim only the narrowest counter, so that one user's wait delays no other; keep earlier claims alive.
  for i = 1, counters do
    if mine[i] == waiter or (i == blocker and not tight[i].behind) then
      local claim = table.concat({waiter, int(since), ARGV[first_arg + (i - 1) * 3], int(now + CLAIM_MS)}, ' ')
      redis.call('HSET', claims, KEYS[first_counter + i - 1], claim)
      redis.call('PEXPIRE', claims, int(CLAIM_MS))
    end
  end
  return {'wait', now, overdue, totals, parts, blocker - 1}
end

-- A full Redis refuses only a script's first write, and only if it is one that takes memory.
redis.call('SET', hold, record, 'EX', retention)
for i = 1, counters do
  local key, at = KEYS[first_counter + i - 1], first_arg + (i - 1) * 3
  if ARGV[at] ~= '0' then
    if redis.call('INCRBY', key, ARGV[at]) == tonumber(ARGV[at]) then redis.call('EXPIRE', key, ARGV[at + 2]) end
    redis.call('HINCRBY', held, key, ARGV[at])
  end
end
drop_claims()
redis.call('ZADD', open, int(now + tonumber(lifetime)), id)
redis.call('EXPIRE', open, retention)
redis.call('EXPIRE', held, retention)
return {'granted', now, overdue}
