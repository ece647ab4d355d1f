-- The due set; see due.go. The arguments are a verb, the worker, a claim's life in ms, and the verb's own.
--
-- DUE, NEW: sorted sets of organisations, by when they have work
-- OWNER:    the worker that serves an organisation
-- INBOX:    a worker's organisations that have come due while it serves them
local DUE, NEW, OWNER, INBOX = 'doorstep:due:timed', 'doorstep:due:new', 'doorstep:due:owner:', 'doorstep:due:inbox:'
local verb, me, life = ARGV[1], ARGV[2], ARGV[3]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local reply, news = {}, false

local function add(set, org, at)
  local earlier = tonumber(redis.call('ZSCORE', set, org))
  if not earlier or at < earlier then
    redis.call('ZADD', set, at, org)
    news = news or at <= now
  end
end

-- Takes or renews a claim, and returns the other worker that has it, if one does.
local function claim(org)
  local owner = redis.call('GET', OWNER .. org)
  if owner and owner ~= me then
    return owner
  end
  redis.call('SET', OWNER .. org, me, 'PX', life)
end

-- Moves up to limit organisations that are due to the list, and reports whether more are left.
local function pop(set, limit, orgs)
  local due = redis.call('ZRANGEBYSCORE', set, '-inf', now, 'LIMIT', 0, limit + 1)
  for i = 1, math.min(#due, limit) do
    redis.call('ZREM', set, due[i])
    orgs[#orgs + 1] = due[i]
  end
  return #due > limit
end

if verb == 'change' then
  for i = 4, #ARGV, 3 do
    local kind, org = ARGV[i], ARGV[i + 1]
    if kind ~= 'release' then
      add(kind == 'new' and NEW or DUE, org, now + ARGV[i + 2])
    elseif redis.call('GET', OWNER .. org) == me then
      redis.call('DEL', OWNER .. org)
    end
  end
elseif verb == 'renew' then
  for i = 4, #ARGV do
    if claim(ARGV[i]) then
      reply[#reply + 1] = tonumber(ARGV[i])
    end
  end
else
  -- New work gets half of the places, so that neither kind can starve the other.
  local limit, orgs = tonumber(ARGV[4]), {}
  local moreNew = pop(NEW, math.ceil(limit / 2), orgs)
  local moreDue = pop(DUE, limit - #orgs, orgs)
  reply[1] = (moreNew or moreDue) and 1 or 0
  for _, org in ipairs(redis.call('SMEMBERS', INBOX .. me)) do
    orgs[#orgs + 1] = org
  end
  redis.call('DEL', INBOX .. me)
  for _, org in ipairs(orgs) do
    local owner = claim(org)
    if owner then
      news = redis.call('SADD', INBOX .. owner, org) == 1 or news
      redis.call('PEXPIRE', INBOX .. owner, life)
    else
      reply[#reply + 1] = tonumber(org)
    end
  end
end

if news then
  redis.call('PUBLISH', 'doorstep:due:news', '')
end
return reply
