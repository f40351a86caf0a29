-- Lmod's settings on a rehearsal with many modules. init.sh builds the spider cache that is named here.
-- As by Lmod's default, `module load` still finds its file without the cache.

local folder = "/rehearsal/run/spider"
scDescriptT = { { dir = folder, timestamp = folder .. "/begun" } }

local hook = require("Hook")

-- The cache counts only while no modulefile has been added, changed or removed since its making began.
hook.register("parse_updateFn", function(stamp, found)
  local search = "/usr/bin/find /rehearsal/apps/modules /rehearsal/apps/hierarchy -cnewer " .. stamp .. " -print -quit"
  local pipe = io.popen(search .. " 2>&1 && echo searched")
  if not (pipe and pipe:read("*a") == "searched\n") then
    found.lastUpdateEpoch = math.huge
  end
  if pipe then
    pipe:close()
  end
end)

-- A cache in the user's home would have no such check.
hook.register("writeCache", function(choice)
  choice.dontWriteCache = true
end)
