-- The rehearsal's user also runs Slurm, which lets such a user have any QoS. This filter takes that privilege away.
-- Each line of allowed_qos holds an account, a partition or "*", and the QoS that they allow.

local INVALID_QOS = slurm.ESLURM_INVALID_QOS or 2066

local function lists(list, name)
  return ("," .. list .. ","):find("," .. name .. ",", 1, true)
end

local function default_partition(partitions)
  for name, partition in pairs(partitions) do
    if partition.flag_default == 1 then return name end
  end
  return ""
end

function slurm_job_submit(job, partitions)
  if not job.qos then return slurm.SUCCESS end
  local account = (job.account or job.default_account or ""):lower()
  local wanted = (job.partition or default_partition(partitions)):match("[^,]*")
  local allowed = {}
  for line in io.lines("/etc/slurm/allowed_qos") do
    local name, partition, qos = line:match("(%S+) (%S+) (%S*)")
    if name == account then allowed[partition] = qos end
  end
  local qos = allowed[wanted] or allowed["*"]
  return qos and not lists(qos, job.qos:lower()) and INVALID_QOS or slurm.SUCCESS
end

function slurm_job_modify()
  return slurm.SUCCESS
end
