-- What every script of a session starts with.
-- KEYS: meta, transcript, trace, memory, turns, facts, episodes, events
-- ARGV: the session's TTL, the wake channel, the asking user, "1" if any owner will do, then the script's own
local meta, transcript, trace, memory, turns, facts, episodes, events = unpack(KEYS)
local ttl, channel, user, any_owner = unpack(ARGV, 1, 4)
local now = now_ms()

local function visible(owner)
  return owner and (owner == user or any_owner == '1')
end

-- Restarts the idle time of every key but the events, which have a shorter life.
local function touch()
  local last = redis.call('EXISTS', unpack(KEYS, 3, 7)) > 0 and 7 or 2 -- a plain conversation has only two
  for i = 1, last do redis.call('PEXPIRE', KEYS[i], ttl) end
end

-- Waiters poll too, so an ACL that forbids this costs only time.
local function wake()
  redis.pcall('PUBLISH', channel, meta)
end

local function alive(lease, lease_until)
  return lease and tonumber(lease_until) > now
end

-- Appends the entries first to last of a numbered hash to a list.
local function read_into(list, key, first, last)
  local fields = {}
  for seq = first, last do
    fields[#fields + 1] = int(seq)
    if #fields == 500 or seq == last then
      for _, entry in ipairs(redis.call('HMGET', key, unpack(fields))) do list[#list + 1] = entry end
      fields = {}
    end
  end
  return list
end
