"""Every speed and memory figure, each beside its peer from the same run. It needs Linux.

    python -m benchmarks.speed DATA_DIR --work WORK_DIR

All systems get the same listings on one local broker, in six partitions, and write the same two
events. Each is started once and warmed up, and then meets a fresh backlog for each run. Its CPU
covers all its threads and processes. The peers give no advice on titles, and Faust and Quix
Streams run without transactions; both favour them.
"""
