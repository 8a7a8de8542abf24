import { PREFIX } from "../redis/scripts.js";

/**
 * - `content`: a hash of each record's ciphertext.
 * - `links`: a hash of each record's time, size, parent, client and names, with spaces between them.
 * - `names`: a sorted set of "name key", to be searched by its prefix.
 * - `leaves`: the records without children, by time.
 * - `client-leaves`: a sorted set of "client time key" for the same records, to be searched by its prefix.
 * - `bytes`: the size of it all.
 * - `client-bytes`: the clients, by the size of their records.
 * - `children`: a hash of how many children a record has, where it has any.
 */
export const HISTORY_KEYS: readonly string[] = [
  "content",
  "links",
  "names",
  "leaves",
  "client-leaves",
  "bytes",
  "client-bytes",
  "children",
].map((name) => `${PREFIX}history:${name}`);

/** Every script has those keys, and its first arguments are the time, the retention and the bound in bytes. */
const COMMON = `
  local content, links, names, leaves, clientLeaves, bytes, clientBytes, children = unpack(KEYS)
  local now, retention, maxBytes = ARGV[1], ARGV[2], tonumber(ARGV[3])

  -- A Redis that is short of memory may evict one of the keys, and the others are no use without it.
  if redis.call('EXISTS', unpack(KEYS, 1, 7)) < 7 then redis.call('DEL', unpack(KEYS)) end

  local function linkOf(key)
    local link = redis.call('HGET', links, key)
    if link then return string.match(link, '^(%d+) (%d+) (%S+) (%S+) (.*)$') end
  end

  -- About what Redis spends on a record besides its content.
  local function overheadOf(ownNames) return 800 + 8 * #ownNames end

  local function count(client, change)
    redis.call('INCRBY', bytes, change)
    if tonumber(redis.call('ZINCRBY', clientBytes, change, client)) <= 0 then redis.call('ZREM', clientBytes, client) end
  end

  local function setLeaf(key, isLeaf)
    local savedAt, _, _, client = linkOf(key)
    if not savedAt then return redis.call('ZREM', leaves, key) end
    local member = client .. ' ' .. savedAt .. ' ' .. key
    if isLeaf then
      redis.call('ZADD', leaves, savedAt, key)
      redis.call('ZADD', clientLeaves, 0, member)
    else
      redis.call('ZREM', leaves, key)
      redis.call('ZREM', clientLeaves, member)
    end
  end

  -- The last word of each member that starts with this one.
  local function keysUnder(set, word, limit)
    local keys = redis.call('ZRANGEBYLEX', set, '[' .. word .. ' ', '(' .. word .. '!', 'LIMIT', 0, limit)
    for i = 1, #keys do keys[i] = string.match(keys[i], ' (%S+)$') end
    return keys
  end

  local function removeLeaf(key)
    local _, size, parent, client, ownNames = linkOf(key)
    setLeaf(key, false)
    if not size then return end
    redis.call('HDEL', content, key)
    redis.call('HDEL', links, key)
    for name in string.gmatch(ownNames, '%S+') do redis.call('ZREM', names, name .. ' ' .. key) end
    count(client, -(size + overheadOf(ownNames)))
    if parent ~= '-' and redis.call('HINCRBY', children, parent, -1) <= 0 then
      redis.call('HDEL', children, parent)
      setLeaf(parent, true)
    end
  end

  -- Returns 1 if it stopped early, so as not to hold Redis for long.
  local function sweep(most)
    for _ = 1, most do
      local oldest = redis.call('ZRANGE', leaves, 0, 0, 'WITHSCORES')
      if #oldest == 0 then return 0 end
      local key = oldest[1]
      if oldest[2] + retention > tonumber(now) then
        local total = tonumber(redis.call('GET', bytes))
        if total <= maxBytes then return 0 end
        local largest = redis.call('ZRANGE', clientBytes, -1, -1, 'WITHSCORES')
        if largest[2] * 2 > total then key = keysUnder(clientLeaves, largest[1], 1)[1] or key end
      end
      removeLeaf(key)
    end
    return 1
  end`;

const BODIES = {
  /** Then for each record: its key, its parent's or "-", its client, its names, and its content. */
  saveHistory: `
    local saved = {}
    for i = 4, #ARGV, 5 do
      local key, parent, client, ownNames, text = unpack(ARGV, i, i + 4)
      local hasParent = parent == '-' or redis.call('HEXISTS', links, parent) == 1
      saved[#saved + 1] = hasParent and 1 or 0
      if hasParent and redis.call('HEXISTS', links, key) == 0 then
        redis.call('HSET', content, key, text)
        redis.call('HSET', links, key, table.concat({ now, #text, parent, client, ownNames }, ' '))
        for name in string.gmatch(ownNames, '%S+') do redis.call('ZADD', names, 0, name .. ' ' .. key) end
        setLeaf(key, true)
        count(client, #text + overheadOf(ownNames))
        if parent ~= '-' then
          redis.call('HINCRBY', children, parent, 1)
          setLeaf(parent, false)
        end
      end
    end
    while sweep(100) == 1 and tonumber(redis.call('GET', bytes)) > maxBytes do end
    -- So that nothing stays behind once no gateway sweeps any more.
    for _, key in ipairs(KEYS) do redis.call('PEXPIRE', key, retention) end
    return saved`,

  /** Then "chain" or "each", and the names. Returns a key and a size for each record. */
  findHistory: `
    sweep(1000)
    local found = {}
    for i = 5, #ARGV do
      local keys = keysUnder(names, ARGV[i], 2)
      local key = #keys == 1 and keys[1] or '-'
      local seen = {}
      while key ~= '-' and not seen[key] do
        local _, size, parent = linkOf(key)
        seen[key] = true
        found[#found + 1] = key .. ' ' .. (size or 0)
        key = ARGV[4] == 'chain' and parent or '-'
      end
      if ARGV[4] == 'chain' and #found > 0 then break end
    end
    return table.concat(found, ',')`,

  /** Then the names. */
  eraseHistory: `
    for i = 4, #ARGV do
      for _, key in ipairs(keysUnder(names, ARGV[i], -1)) do
        local savedAt, size, parent, client, ownNames = linkOf(key)
        redis.call('HDEL', content, key)
        redis.call('HSET', content, key, '')
        redis.call('HSET', links, key, table.concat({ savedAt, 0, parent, client, ownNames }, ' '))
        count(client, 0 - size)
      end
    end`,

  sweepHistory: "return sweep(1000)",
};

export type HistoryScript = keyof typeof BODIES;

export const HISTORY_SCRIPTS: readonly [name: string, lua: string][] = Object.entries(BODIES).map(([name, body]) => [
  name,
  `${COMMON}\n${body}`,
]);
