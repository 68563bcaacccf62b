"""Solve one team problem with RS-MAA*, and print its value and seconds as JSON.

Usage: rs_maa.py PATH/decPOMDP.py HORIZON < arrays.json

`team_proofs.py` calls this. It needs only the standard library, so that PyPy can run it. The settings
are those of the paper's exact solver: 200 iterations for a heuristic, a depth of 3 and alpha 0.2.
"""

import json
import math
import runpy
import sys
import time
from array import array


def main() -> None:
    """Read the arrays, solve, and print."""
    solver_class, horizon = runpy.run_path(sys.argv[1])["DecPOMDP"], int(sys.argv[2])
    data = json.load(sys.stdin)
    transitions, observations = (
        [(array("i", columns), array("d", values)) for columns, values in data[name]]
        for name in ("transitions", "observations")
    )
    # There the first agent varies fastest in a joint index, and here the last.
    actions, seen = data["action_counts"][::-1], data["observation_counts"][::-1]
    started = time.perf_counter()
    solver = solver_class(
        nagents=len(actions),
        nstates=len(data["start"]),
        nactions=math.prod(actions),
        nobs=math.prod(seen),
        transitions=transitions,
        obs=observations,
        rewards=data["rewards"],
        init_beliefs=data["start"],
        nacts_factor=actions,
        nobs_factor=seen,
        maxh=horizon,
        cluster_type="lossless",
        maxit=200,
        q_depth=3,
        alpha=0.2,
        iter_limit="inf",
        maxrec="inf",
        memory=None,
        heuristic=None,
        rec_type=None,
        p_threshold_cluster=0,
        p_threshold_expand=0,
        policyvalfound=-math.inf,
        output=False,
    )
    solver.decentralized = solver.onesided = False
    value = solver.multi_agent_astar(horizon)[0]
    print(json.dumps({"value": value, "seconds": time.perf_counter() - started}))


if __name__ == "__main__":
    main()
