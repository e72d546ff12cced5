"""Faults that only the traffic, or the meeting of several worlds, shows."""

from .recipe import Answer, Differences, Recipe

# The spawned jobs need slots of their own.
JOIN = "$MPIEXEC -H node1:3,node2:3 --map-by node --bind-to none -n 2 --mca mpi_yield_when_idle 1 $PROGRAM"

TRAFFIC = [
    Recipe("T1", "rank 0 asks itself for a key that rank 1 put", Answer("key-exchange", "get-wrong-rank", ranks="0"),
           run="ompi4 ompi5 ompi4+pmix", program="pmix_exchange wrong-rank", per_node=1),
    Recipe("T2", "rank 0 asks rank 2 for a key that rank 1 put", Answer("key-exchange", "get-wrong-rank", ranks="0"),
           run="ompi4 ompi5", program="pmix_exchange wrong-peer", nodes=3, per_node=1),
    Recipe("T3", "three jobs join, and one rank has another collective component",
           Answer("spawn", "undetermined", ranks="1"), attach="ompi4", program="join", line=f"{JOIN} han",
           on_debian13=Differences(known_misses="ompi4")),
    Recipe("T4", "a spawned job does not come to the merge", Answer("spawn", "peer-job-missing", ranks="0 1"),
           attach="ompi4 ompi5", program="join", line=f"{JOIN} absent", known_misses="ompi5"),
    Recipe("T5", "a spawn request is cut short", Answer("spawn", "malformed-message", ranks="0"),
           run="mpich4 mpich5", program="cut_spawn", per_node=1),
    Recipe("T6", "a wrapper closes PMI_FD", Answer("pmi-init", "pmi-fd-lost", ranks="3"), attach="mpich4 mpich4+pmi2",
           program="allreduce sleep 3",
           each_rank='[ $RANK != 3 ] || exec bash -c \'exec {PMI_FD}>&-; exec "$@"\' - "$@"'),
]
