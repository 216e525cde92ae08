-- What hold and settle start with. Their counters come by owner, widest first, each owner with one
-- of every type. A turn's own come last, and are only the first few types.
-- ARGV: number of types, the TTL of a turn's counters,
--       for each type: hold, charge, charge less hold, TTL; then the script's own
local types = tonumber(ARGV[1])
local own = 3 + types * 4

-- Returns those four values for counter i of so many.
local function type_of(i, counters)
  local at = 3 + (i - 1) % types * 4
  return ARGV[at], ARGV[at + 1], ARGV[at + 2], i > counters - counters % types and ARGV[2] or ARGV[at + 3]
end
