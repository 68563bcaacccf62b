"""Finite-state controllers for constrained POMDPs and Dec-POMDPs.

>>> import pga_pomdp as pga
>>> model = pga.Model.read("problems/tiger.cpomdp")
>>> solution = pga.solve(model)
>>> solution.status
'feasible'
"""

from ._arrays import Agent, Arrays
from ._fleet import Fleet, FleetSolution, Member, fleet
from ._function import Outcome
from ._inspect import Linearization, NodeValues, linearize, node_values
from ._learn import CostEstimate, Estimate, Learned, ParallelSimulator, learn
from ._model import Model
from ._native import Error, Runner, __version__
from ._policy import ExportWarning, Policy, evaluate, simulate
from ._results import (
    Branch,
    Cost,
    CostSample,
    Evaluation,
    Interrupted,
    Progress,
    Sample,
    Simulation,
    Step,
)
from ._solve import Options, Solution, Sweep, solve, sweep
from ._team import Automaton, Coordinator, ProgramSolution, dp

__all__ = [
    "Agent",
    "Arrays",
    "Automaton",
    "Branch",
    "Coordinator",
    "Cost",
    "CostEstimate",
    "CostSample",
    "Error",
    "Estimate",
    "Evaluation",
    "ExportWarning",
    "Fleet",
    "FleetSolution",
    "Interrupted",
    "Learned",
    "Linearization",
    "Member",
    "Model",
    "NodeValues",
    "Options",
    "Outcome",
    "ParallelSimulator",
    "Policy",
    "ProgramSolution",
    "Progress",
    "Runner",
    "Sample",
    "Simulation",
    "Solution",
    "Step",
    "Sweep",
    "__version__",
    "dp",
    "evaluate",
    "fleet",
    "learn",
    "linearize",
    "node_values",
    "simulate",
    "solve",
    "sweep",
]
