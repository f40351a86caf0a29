"""Lists the fields that Slurm's queries can show. Slurm reads them in any case, and takes the start of one for it."""

_PEAKS = """MaxDiskRead MaxDiskWrite MaxPages MaxRSS MaxVMSize MinCPU TRESUsageInMax TRESUsageInMin TRESUsageOutMax
    TRESUsageOutMin"""
_TOTALS = """AllocTRES AveCPU AveCPUFreq AveDiskRead AveDiskWrite AvePages AveRSS AveVMSize ConsumedEnergy
    ConsumedEnergyRaw JobID NodeList NTasks ReqCPUFreq ReqCPUFreqGov ReqCPUFreqMax ReqCPUFreqMin TRESUsageInAve
    TRESUsageInTot TRESUsageOutAve TRESUsageOutTot"""
_OF_STEPS = [*(peak + where for peak in _PEAKS.split() for where in ("", "Node", "Task")), *_TOTALS.split()]
_OF_RECORDS = """Account AdminComment All AllocCPUS AllocGRES AllocNodes AssocID BlockID Cluster Comment Constraints
    Container CPUTime CPUTimeRAW DBIndex DerivedExitCode Elapsed ElapsedRaw Eligible End ExitCode Extra FailedNode Flags
    GID Group JobIDRaw JobName Layout Licenses McsLabel NCPUS NNodes Partition Planned PlannedCPU PlannedCPURAW Priority
    QOS QOSRAW QOSREQ Reason ReqCPUS ReqGRES ReqMem ReqNodes ReqReservation ReqTRES Reservation ReservationId Reserved
    Restarts ResvCPU ResvCPURAW SegmentSize SLUID Start State StdErr StdIn StdOut Submit SubmitLine Suspended
    SystemComment SystemCPU Timelimit TimelimitRaw TotalCPU UID User UserCPU WCKey WCKeyID WorkDir"""
_OF_QUEUE = """Account AllocNodes AllocSID ArrayJobID ArrayTaskID BatchFlag BatchHost Cluster Command Comment Cores
    cpus-per-task cpus-per-tres Deadline Dependency EligibleTime EndTime exit_code Feature GroupID GroupName JobArrayID
    JobID Licenses MaxCPUs MaxNodes mem-per-tres MinCpus MinMemory MinTime MinTmpDisk Name NodeList Nodes NumCPUs
    NumNodes NumTasks ExcNodes NTPerBoard NTPerCore NTPerNode NTPerSocket SPerBoard tres-per-socket Partition
    PendingTime Priority PriorityLong QOS Reason ReasonList ReqNodes Requeue Reservation SchedNodes Sockets StartTime
    State StateCompact STDERR STDIN STDOUT StepID StepName StepState SubmitTime Threads TimeLeft TimeLimit TimeUsed
    tres-alloc tres-per-job tres-per-node tres-per-step tres-per-task UserID UserName WorkDir"""
_OF_NODES = """AllocMem AllocNodes Available Cluster Comment Cores CPUs CPUsLoad CPUsState DefaultTime Disk Features
    Extra Port Root features_act FreeMem Gres GresUsed Groups MaxCPUsPerNode Memory NodeAddr NodeAI NodeAIOT NodeHost
    NodeList Nodes OverSubscribe Partition PartitionName PreemptMode PriorityJobFactor PriorityTier Reason Size
    SocketCoreThread Sockets StateCompact StateComplete StateLong Threads Time TimeStamp User UserLong Version Weight"""

LISTED = {
    "sacct": (("--format", "--fields", "-o"), [*_OF_STEPS, *_OF_RECORDS.split()]),
    "sstat": (("--format", "--fields", "-o"), [*_OF_STEPS, "Pids"]),
    "squeue": (("--Format", "-O"), _OF_QUEUE.split()),
    "sinfo": (("--Format", "-O"), _OF_NODES.split()),
}
