-- Frees and grants slots for several organisations; limiter.go lays out the arguments.
-- It returns the present bucket, then a verdict for each ask.
--
-- slots:  a sorted set of "<h|f><endpoint>:<token>", healthy or failing when granted, scored by expiry
-- spent:  attempts started in each quarter second, their "sum", and the oldest bucket kept, "head";
--         spent:<endpoint> is the same for an endpoint with a budget of its own
-- failed: for each endpoint, the latest expiry of a slot granted before its last failure
--
-- A positive verdict is the wait for the organisation's budget, in ms. One below OVER_SHARE is below it by the wait for
-- the endpoint's.
local GRANTED, NO_SLOT, OVER_SHARE = 0, -1, -2
local BUCKET_MS, WINDOW, KEEP_MS = 250, 242, 90000

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local bucket = math.floor(now / BUCKET_MS)
local verdicts, at = { bucket }, 0

local function number()
  at = at + 1
  return tonumber(ARGV[at])
end

local function free(slots, spent, failed)
  local count = number()
  for first = at + 1, at + count, 1000 do
    redis.call('ZREM', slots, unpack(ARGV, first, math.min(first + 999, at + count)))
  end
  at = at + count
  for _ = 1, number() do -- attempts that started late move to their own bucket, or to none
    at = at + 1
    local budget = spent .. ARGV[at]
    local from, to = number(), number()
    if (tonumber(redis.call('HGET', budget, from)) or 0) > 0 then
      redis.call('HINCRBY', budget, from, -1)
      if to > 0 then
        redis.call('HINCRBY', budget, to, 1)
      else
        redis.call('HINCRBY', budget, 'sum', -1)
      end
    end
  end
  for _ = 1, number() do
    local endpoint, life = number(), number()
    redis.call('HSET', failed, endpoint, now + life)
    redis.call('PEXPIRE', failed, KEEP_MS)
  end
end

-- Drops the buckets that have left the window and returns the sum of the rest.
local function spentInWindow(spent)
  local state = redis.call('HMGET', spent, 'sum', 'head')
  local sum, head = tonumber(state[1]) or 0, tonumber(state[2])
  if not head then
    redis.call('HSET', spent, 'head', bucket)
    redis.call('PEXPIRE', spent, KEEP_MS)
  elseif head <= bucket - WINDOW then
    for old = head, math.min(bucket - WINDOW, head + 2 * WINDOW) do
      local count = tonumber(redis.call('HGET', spent, old))
      if count then
        sum = sum - count
        redis.call('HDEL', spent, old)
      end
    end
    redis.call('HSET', spent, 'head', bucket - WINDOW + 1, 'sum', sum)
  end
  return sum
end

local function waitForBudget(spent, excess)
  local fields, counts = redis.call('HGETALL', spent), {}
  for i = 1, #fields, 2 do
    counts[tonumber(fields[i]) or 0] = tonumber(fields[i + 1])
  end
  for old = bucket - WINDOW + 1, bucket - 1 do
    excess = excess - (counts[old] or 0)
    if excess < 0 then
      return (old + WINDOW) * BUCKET_MS - now
    end
  end
  return (bucket + WINDOW) * BUCKET_MS - now
end

local function readBudget(key)
  return { key = key, sum = spentInWindow(key), granted = 0 }
end

-- Returns the wait for a budget that is spent, or nil.
local function waitFor(budget, perMinute)
  local excess = budget.sum + budget.granted - perMinute
  if perMinute > 0 and excess >= 0 then
    budget.wait = budget.wait or waitForBudget(budget.key, excess)
    return budget.wait
  end
end

local function spend(budget)
  if budget.granted > 0 then
    redis.call('HINCRBY', budget.key, 'sum', budget.granted)
    redis.call('HINCRBY', budget.key, bucket, budget.granted)
    redis.call('PEXPIRE', budget.key, KEEP_MS)
  end
end

-- Returns the test of who may take the last slot. It is kept from an endpoint that would then hold them all,
-- and from a failing one unless a healthy one holds another. The holders are read once, however many ask.
local function lastSlotRule(slots, failed)
  local holders, failures = redis.call('ZRANGE', slots, 0, -1, 'WITHSCORES'), {}
  local any, healthy = {}, {} -- two different endpoints of each kind are enough to know
  local function note(endpoints, endpoint)
    endpoints[endpoints[1] and endpoints[1] ~= endpoint and 2 or 1] = endpoint
  end
  for i = 1, #holders, 2 do
    local health, endpoint = string.match(holders[i], '^(%a)(%d+)')
    note(any, endpoint)
    if health == 'h' then
      failures[endpoint] = failures[endpoint] or tonumber(redis.call('HGET', failed, endpoint)) or 0
      if tonumber(holders[i + 1]) > failures[endpoint] then
        note(healthy, endpoint)
      end
    end
    if healthy[2] then
      break
    end
  end
  return function(member)
    local health, endpoint = string.match(member, '^(%a)(%d+)')
    local others = health == 'h' and any or healthy
    return others[2] ~= nil or (others[1] ~= nil and others[1] ~= endpoint)
  end
end

local function grant(slots, spent, failed, asks)
  local perMinute, maxInFlight, expiry = number(), number(), tostring(now + number())
  local shared, held = readBudget(spent), redis.call('ZCARD', slots)
  if held > 0 then
    held = held - redis.call('ZREMRANGEBYSCORE', slots, '-inf', now)
  end
  local added, ownBudgets, mayTakeLast = {}, {}, nil
  local function store()
    if #added > 0 then
      redis.call('ZADD', slots, unpack(added))
      added = {}
    end
  end
  for _ = 1, asks do
    local member, hasHealthyPeer = ARGV[at + 1], ARGV[at + 2] == '1'
    at = at + 2
    local ownPerMinute, own = number(), nil
    if ownPerMinute > 0 then
      local key = spent .. ':' .. string.match(member, '%d+')
      own = ownBudgets[key] or readBudget(key)
      ownBudgets[key] = own
    end
    local verdict = GRANTED
    if own and waitFor(own, ownPerMinute) then
      verdict = OVER_SHARE - own.wait
    elseif waitFor(shared, perMinute) then
      verdict = shared.wait
    elseif held >= maxInFlight then
      verdict = NO_SLOT
    elseif hasHealthyPeer and held > 0 and held == maxInFlight - 1 then
      store()
      mayTakeLast = mayTakeLast or lastSlotRule(slots, failed)
      verdict = mayTakeLast(member) and GRANTED or OVER_SHARE
    end
    if verdict == GRANTED then
      held, shared.granted = held + 1, shared.granted + 1
      if own then
        own.granted = own.granted + 1
      end
      added[#added + 1] = expiry
      added[#added + 1] = member
      if #added >= 1000 then
        store()
      end
    end
    verdicts[#verdicts + 1] = verdict
  end
  if shared.granted > 0 then
    store()
    redis.call('PEXPIRE', slots, KEEP_MS)
    spend(shared)
    for _, own in pairs(ownBudgets) do
      spend(own)
    end
  end
end

while at < #ARGV do
  at = at + 1
  local prefix = ARGV[at]
  local slots, spent, failed = prefix .. 'slots', prefix .. 'spent', prefix .. 'failed'
  free(slots, spent, failed)
  local asks = number()
  if asks > 0 then
    grant(slots, spent, failed, asks)
  end
end
return verdicts
