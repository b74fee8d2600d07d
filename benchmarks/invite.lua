-- For wrk: invites a new phone, as one of the owners in a file of tokens.
-- Arguments: a number from 1 to 999 that no other run has used, and that file.
local run, n, tokens = 0, 0, {}

function init(args)
  run = tonumber(args[1])
  math.randomseed(run)
  for token in io.lines(args[2]) do tokens[#tokens + 1] = "Bearer " .. token end
end

function request()
  n = n + 1
  local headers = {
    ["Content-Type"] = "application/json",
    ["Authorization"] = tokens[math.random(#tokens)],
    ["Idempotency-Key"] = string.format("%08x-0000-4000-8000-%06x%06x", math.random(2 ^ 30), run, n),
  }
  local body = string.format('{"phoneNumber":"+791%03d%05d"}', run, n)
  return wrk.format("POST", "/api/v1/companies/my/agent-invitations", headers, body)
end

function done(summary, latency)
  local e = summary.errors
  print(string.format('{"requests":%d,"seconds":%f,"errors":%d,"p50_ms":%f,"p99_ms":%f}',
    summary.requests, summary.duration / 1e6, e.connect + e.read + e.write + e.status + e.timeout,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
