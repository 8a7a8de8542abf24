/** Every write to Redis keeps the newer of two values, so any of them may be sent twice or late. */
export const SCRIPTS = {
  /**
   * KEYS: a space's entries, their expiry order, the set of spaces.
   * ARGV: channel, space, now, most entries or 0; then for each entry its field, version, keep-until and JSON.
   */
  mergeEntries: `
    local changes = {}
    for i = 5, #ARGV, 4 do
      local held = redis.call('HGET', KEYS[1], ARGV[i])
      if not held or string.match(held, '^%d+') < ARGV[i + 1] then
        redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1] .. ARGV[i + 3])
        redis.call('ZADD', KEYS[2], ARGV[i + 2], ARGV[i])
        changes[#changes + 1] = ARGV[i + 3]
      end
    end
    if #changes == 0 then return end
    redis.call('SADD', KEYS[3], ARGV[2])
    redis.call('PUBLISH', ARGV[1], '[' .. table.concat(changes, ',') .. ']')

    local surplus = redis.call('ZCOUNT', KEYS[2], 0, ARGV[3])
    if ARGV[4] ~= '0' then surplus = math.max(surplus, redis.call('ZCARD', KEYS[2]) - tonumber(ARGV[4])) end
    if surplus > 0 then
      local oldest = redis.call('ZPOPMIN', KEYS[2], math.min(surplus, 1000))
      for i = 1, #oldest, 2 do redis.call('HDEL', KEYS[1], oldest[i]) end
    end`,

  /** KEYS: one for each owner. ARGV: for each its expiry and JSON. */
  mergeOwners: `
    for i, key in ipairs(KEYS) do
      local held, expiresAt = redis.call('GET', key), ARGV[2 * i - 1]
      if not held or tonumber(string.match(held, '^%d+')) < tonumber(expiresAt) then
        redis.call('SET', key, expiresAt .. ARGV[2 * i], 'PXAT', expiresAt)
      end
    end`,

  /** KEYS: an owner. ARGV: its expiry and JSON, the expiry that the caller has seen. Returns a later one that is there. */
  replaceOwner: `
    local held = redis.call('GET', KEYS[1])
    if held and tonumber(string.match(held, '^%d+')) > tonumber(ARGV[3]) then return held end
    redis.call('SET', KEYS[1], ARGV[1] .. ARGV[2], 'PXAT', ARGV[1])`,

  /** KEYS: the index, then each total's bucket. ARGV: for each total its bucket's name, field, turns and JSON. */
  mergeTotals: `
    for i = 2, #KEYS do
      local bucket, field, turns, json = unpack(ARGV, 4 * i - 7, 4 * i - 4)
      local added = tonumber(turns) - tonumber(string.match(redis.call('HGET', KEYS[i], field) or '0', '^%d+'))
      if added > 0 then
        redis.call('HSET', KEYS[i], field, turns .. json)
        redis.call('HINCRBY', KEYS[1], bucket, added)
      end
    end`,

  /** KEYS: the epoch. ARGV: a fresh one. It writes each time, so that a read-only or full Redis shows as failing. */
  epoch: `
    local epoch = redis.call('GET', KEYS[1]) or ARGV[1]
    redis.call('SET', KEYS[1], epoch)
    return epoch`,

  /** KEYS: the lock, the epoch. ARGV: the holder's token, the lock's lifetime, the epoch that the caller knows. */
  takeLock: `
    if redis.call('GET', KEYS[2]) ~= ARGV[3] or (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
    redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
    return 1`,

  /** KEYS: the lock. ARGV: the holder's token. */
  releaseLock: `
    if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end`,
};

export const PREFIX = "turnpike:";
export const EPOCH_KEY = `${PREFIX}epoch`;

/** The scripts store a version and then a JSON object, so that they can compare without parsing users' text. */
export function parseVersioned<Value>(stored: string): Value {
  return JSON.parse(stored.slice(stored.indexOf("{")));
}
