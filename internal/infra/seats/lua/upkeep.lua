-- What the scripts of passes, links and owners share. Each has one argument, in JSON.
local arg = cjson.decode(ARGV[3])

-- Visits a set's items after one, until the budget is spent or visit returns false. Returns whether it reached the
-- end, and the last item done.
local function each(set, visit, after)
  repeat
    local list = items(set, 200, after)
    for _, item in ipairs(list) do
      if exhausted() or visit(item) == false then return false, after end
      after = item
    end
  until #list < 200
  return true, after
end

-- Is each, for a script that is run again with its last out.after until it has been through the set.
local function resume(set, visit)
  out.after = out.after or arg.after or {}
  local done, last = each(set, visit, out.after[set])
  out.after[set], out.more = last or '', not done or nil
  return done
end

-- Stops offering an instance. Its seats stay as they are.
local function pause(i)
  i.fresh = 0
  put('instance:' .. i.id, i)
  remove(shards(i), i.id)
  rank(i)
end

local function release_claim(i, claim)
  local field = claim_field(i.zone, claim)
  if call('HGET', RECORDS, field) == i.id then call('HDEL', RECORDS, field) end
end

-- Takes an instance off offer, and frees its seats. Returns false if it must be called again to finish.
local function withdraw(id)
  call('ZADD', CLOSED, now + 10000, id)
  call('ZREMRANGEBYSCORE', CLOSED, '-inf', now)
  call('PEXPIRE', CLOSED, 10000)
  local i = instance(id)
  if not i then return true end
  pause(i)
  local emptied = each('members:' .. id, function(member)
    local p = player(member)
    if p.hold and p.hold.instance == id then set_hold(p, nil) end
    exit(p, id)
  end)
  if not emptied then return false end
  if i.claim then
    release_claim(i, i.claim)
    for member in pairs(i.members) do release_claim(i, 'player:' .. member) end
  end
  instances[id] = false
  call('HDEL', RECORDS, 'instance:' .. id, 'offer:' .. id, 'used:' .. id)
  remove('instances', id)
  return true
end

-- Drops the places and tickets that are void, going on from where the last run stopped. Says whether it has finished.
local function sweep()
  local before, state = access().void, get('sweep')
  if not state or state.before < before then state = {before = before, after = 'line:'} end
  if not exists or not state.after then return true end
  while state.after and not exhausted() do
    -- The lines and the instances' members are next to each other in INDEX.
    local members = call('ZRANGEBYLEX', INDEX, '(' .. state.after, '(members;', 'LIMIT', '0', '100')
    if not members[1] then state.after = nil end
    for _, member in ipairs(members) do
      if exhausted() then break end
      local set, item = string.match(member, '^(%a+)[^\t]*\t(.*)')
      local entry, hold = set == 'line' and entry_at(item), set == 'members' and player(item).hold
      if entry and void(entry) then dequeue(entry) end
      if hold and hold.ticket and void(hold) then set_hold(player(item), nil) end
      state.after = member
    end
  end
  put('sweep', state)
  return not state.after
end

