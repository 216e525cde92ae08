-- What the scripts of a user's echoes start with. The echoes are in their index's slot.
-- KEYS: the user's index    ARGV: an echo's key less its ID, then the script's own
local index, prefix = KEYS[1], ARGV[1]

-- Deletes echoes together with their entries, so that none is ever unlisted.
local function drop(ids)
  for _, id in ipairs(ids) do
    redis.call('UNLINK', prefix .. id)
    redis.call('ZREM', index, id)
  end
end
