-- For wrk: sends the requests of a file in turn. Arguments: the first request's number, and the file.
-- A line is a method, a path, a body and headers, between tabs. "#" stands for the number.
local number, lines = 0, {}

function init(args)
  number = tonumber(args[1])
  for line in io.lines(args[2]) do lines[#lines + 1] = line end
end

function request()
  local line = lines[number % #lines + 1]:gsub("#", string.format("%06d", number))
  local method, path, body, rest = line:match("^(.-)\t(.-)\t(.-)\t(.*)$")
  local headers = {["Content-Type"] = "application/json"}
  for name, value in rest:gmatch("([^\t:]+): ([^\t]+)") do headers[name] = value end
  number = number + 1
  return wrk.format(method, path, headers, body ~= "" and body or nil)
end

function done(summary, latency)
  local e = summary.errors
  print(string.format('{"requests":%d,"seconds":%f,"errors":%d,"p99_ms":%f}',
    summary.requests, summary.duration / 1e6, e.connect + e.read + e.write + e.status + e.timeout,
    latency:percentile(99) / 1e3))
end
