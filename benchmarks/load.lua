-- wrk's requests. Arguments: the kind of request, the game, the number of users, a seed, and
-- how many features each request has: none, a card alone, or those of `benchmarks/options.py`.
local kind, game, users, seed
local in_body, in_query = {}, {}
local sent = 0
local headers = { ["Content-Type"] = "application/json" }
local responses = { "accept", "accept", "accept", "accept", "accept", "skip", "skip", "cheat" }

function init(arguments)
  kind, game, users, seed = arguments[1], "/v1/games/" .. arguments[2], tonumber(arguments[3]), arguments[4]
  math.randomseed(tonumber(seed))
  local count = tonumber(arguments[5])
  for i = 1, 4096 do -- made beforehand, as wrk shares the cores
    local body, query = {}, {}
    for n = 1, count do
      local name, value = "f" .. n, string.format("%.3f", 6 * math.random() - 3)
      if count == 1 then
        name, value = "card", "c" .. math.random(100000)
      elseif n % 5 == 0 then
        value = "k" .. math.random(0, 7)
      end
      body[n] = string.format(tonumber(value) and '"%s":%s' or '"%s":"%s"', name, value)
      query[n] = "features[" .. name .. "]=" .. value
    end
    in_body[i] = count > 0 and ',"features":{' .. table.concat(body, ",") .. "}" or ""
    in_query[i] = count > 0 and "?" .. table.concat(query, "&") or ""
  end
end

local function user()
  return "user-" .. math.random(0, users - 1)
end

local function new_id()
  sent = sent + 1
  return string.format('"id":"%07x-%s-%x"', math.random(0, 2 ^ 28), seed, sent)
end

local function observation()
  return new_id() .. ',"offer":"safe","response":"' .. responses[math.random(#responses)] .. '"'
end

local function post(path, fields)
  return wrk.format("POST", game .. path, headers, "{" .. fields .. "}")
end

local kinds = {}

function kinds.get()
  return wrk.format("GET", game .. "/users/" .. user() .. "/recommendation" .. in_query[math.random(#in_query)])
end

function kinds.reconnect() -- as callers do who keep no connection
  return wrk.format("GET", game .. "/users/" .. user() .. "/recommendation", { Connection = "close" })
end

function kinds.post()
  return post("/users/" .. user() .. "/observations", observation())
end

function kinds.decide()
  return post("/users/" .. user() .. "/decisions", new_id() .. in_body[math.random(#in_body)])
end

function kinds.mix()
  return math.random(2) == 1 and kinds.get() or kinds.post()
end

function kinds.batch()
  local rows = {}
  for i = 1, 1000 do
    rows[i] = '{"user_id":"' .. user() .. '",' .. observation() .. "}"
  end
  return post("/observations", '"observations":[' .. table.concat(rows, ",") .. "]")
end

function request()
  return kinds[kind]()
end

function done(summary, latency)
  local e = summary.errors
  io.write(string.format("\n%d %d %d %d %d\n", summary.requests, summary.duration,
    e.connect + e.read + e.write + e.status + e.timeout, latency:percentile(50), latency:percentile(99)))
end
