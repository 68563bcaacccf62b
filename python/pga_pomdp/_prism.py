"""PRISM models and properties. Storm parses and builds them, and hands the model over as DRN."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _native
from ._arguments import Path
from ._arrays import csr_array
from ._native import Error

SUPPORTED = (
    "P over F, U, their forms with <=k steps, and G in a limit; "
    "and R over F, C, C<=k, Cdiscount=g and LRA"
)


@dataclass
class Part:
    """One `P` or `R` operator: the objective, or a limit."""

    text: str
    #: "maximize" or "minimize" for the objective; "<=" or ">=" for a limit.
    role: str
    limit: float
    #: The reward model; None for a probability.
    reward: str | None = None
    #: The states to enter, and a name for them.
    target: set[int] | None = None
    name: str = ""
    #: The states in which an until formula has failed.
    failed: set[int] = field(default_factory=set)
    horizon: int | None = None
    discount: float | None = None
    average: bool = False

    def ends(self) -> set[int]:
        """Where episodes must end for it to mean what it does in PRISM."""
        return (self.target or set()) if self.reward is not None else self.failed


def build_model(
    path: Path, property: str, constants: Mapping[str, object] | str | None
) -> _native.Model:
    try:
        import stormpy
    except ImportError as error:
        message = "read_prism needs stormpy 2, which `pip install 'pga-pomdp[prism]'` installs"
        raise ImportError(message) from error
    # Storm's own message for a missing file is no OSError.
    os.stat(path)
    try:
        program = stormpy.parse_prism_program(os.fspath(path))
        if program.model_type.name not in ("POMDP", "MDP"):
            raise Error(f"{path}: this is a {program.model_type.name}, not a pomdp or an mdp")
        properties = stormpy.parse_properties(property, program)
        program, properties = stormpy.instantiate_constants(program, constants or "", properties)
        if missing := [constant.name for constant in program.get_undefined_constants()]:
            raise Error(f"{path}: give constants= a value for {', '.join(missing)}")
        built = stormpy.build_model(program, properties)
        with tempfile.TemporaryDirectory() as folder:
            stormpy.io.export_to_drn(built, os.path.join(folder, "model.drn"))
            model = _native.Model.read(os.path.join(folder, "model.drn"), {})
        formulas = [given.get_raw_formula() for given in properties]
        rewards = [name for name, _ in model.budgets()]
        parts = [
            _part(stormpy, built, operator, rewards)
            for formula in formulas
            for operator in getattr(formula, "subformulas", [formula])
        ]
    except (RuntimeError, stormpy.exceptions.StormError) as error:
        raise Error(f"{path}: {error}") from None
    return _with_goals(model, parts)


def _part(stormpy: Any, built: Any, operator: Any, rewards: list[str]) -> Part:
    logic = stormpy.logic
    unsupported = Error(f"cannot take `{operator}`; what is understood is {SUPPORTED}")
    if not (operator.is_probability_operator_formula or operator.is_reward_operator_formula):
        raise unsupported
    if operator.has_bound:
        role = "<=" if operator.comparison_type.name in ("LESS", "LEQ") else ">="
        part = Part(str(operator), role, float(operator.threshold))
    elif operator.has_optimality_type:
        part = Part(str(operator), operator.optimality_type.name.lower(), np.inf)
    else:
        raise Error(f"`{operator}` needs min or max, or a limit")

    def states(formula: Any) -> set[int]:
        if "[" in str(formula):
            raise unsupported
        truth = stormpy.model_checking(built, formula, force_fully_observable=True)
        return set(truth.get_truth_values_vector())

    path, everything = operator.subformula, set(range(built.nr_states))
    if operator.is_reward_operator_formula:
        if not operator.has_reward_model_name and len(rewards) != 1:
            raise Error(f'`{operator}` must name its reward model, as in R{{"steps"}}')
        part.reward = operator.reward_name if operator.has_reward_model_name else rewards[0]
        if part.role == ">=":
            raise Error(f"`{operator}`: a reward can only be limited from above")
    if isinstance(path, logic.EventuallyFormula):
        part.target, part.name = states(path.subformula), str(path.subformula)
    elif isinstance(path, logic.UntilFormula | logic.BoundedUntilFormula):
        part.target, part.name = states(path.right_subformula), str(path.right_subformula)
        part.failed = everything - states(path.left_subformula) - part.target
        if path.is_bounded_until_formula:
            part.horizon = _steps(str(path).rpartition(" U")[2].split(" ")[0], unsupported)
    elif isinstance(path, logic.GloballyFormula) and operator.has_bound:
        part.target, part.name = everything - states(path.subformula), f"!{path.subformula}"
        part.role, part.limit = "<=" if part.role == ">=" else ">=", 1 - part.limit
    elif isinstance(path, logic.DiscountedTotalRewardFormula):
        part.discount = path.discount_factor_double
    elif isinstance(path, logic.LongRunAverageRewardFormula):
        part.average = True
    elif isinstance(path, logic.CumulativeRewardFormula):
        part.horizon = _steps(str(path).removeprefix("C"), unsupported)
    elif str(path) != "C":
        raise unsupported
    if part.target is not None and not part.target:
        raise Error(f"`{operator}`: no reachable state satisfies {part.name}")
    return part


def _steps(bound: str, unsupported: Error) -> int:
    """The k of `<=k`. stormpy shows the kind of a bound only in its text."""
    if not (bound.startswith("<=") and bound[2:].isdigit()):
        raise unsupported
    return int(bound[2:])


def _with_goals(model: _native.Model, parts: list[Part]) -> _native.Model:
    objectives = [part for part in parts if part.role in ("maximize", "minimize")]
    if len(objectives) != 1:
        raise Error(f"the property needs one objective, with min=? or max=?, not {len(objectives)}")
    if len({part.horizon for part in parts}) > 1:
        raise Error("all parts of the property need the same bound on the steps, or none")
    if len({part.average for part in parts if part.reward is not None}) > 1:
        raise Error("either all rewards of the property are long-run averages, or none")
    end = set().union(*(part.ends() for part in parts))
    _check_nothing_follows(model, parts, end)

    def label(name: str, states: set[int]) -> str:
        nonlocal model
        name, labels = name.replace('"', ""), dict(model.labels())
        while name in labels and set(labels[name]) != states:
            name += "'"
        if name not in labels:
            model = model.with_label(name, sorted(states))
        return name

    goals: dict[str, Any] = {"reach": [], "avoid": [], "cost_discounts": []}
    changes: dict[str, Any] = {"budgets": [], "horizon": parts[0].horizon, "goals": goals}
    goals["average"] = any(part.average for part in parts)
    for part in parts:
        states = None if part.target is None else label(part.name, part.target)
        if part is objectives[0]:
            goals[part.role] = f"reach:{states}" if part.reward is None else part.reward
        elif part.reward is None:
            goals["avoid" if part.role == "<=" else "reach"].append((states, part.limit))
        else:
            changes["budgets"].append((part.reward, part.limit))
            # In PRISM a reward up to a target is infinite unless the target is certain.
            is_implied = objectives[0].reward is not None and objectives[0].target is not None
            if states is not None and not is_implied and (states, 1.0) not in goals["reach"]:
                goals["reach"].append((states, 1.0))
        if part.discount is not None:
            goals["cost_discounts"].append((part.reward, part.discount))
    if end:
        goals["until"] = label(next((p.name for p in parts if p.target == end), "ended"), end)
    return model.changed(changes)


def _check_nothing_follows(model: _native.Model, parts: list[Part], end: set[int]) -> None:
    """An episode has one end, so no part may depend on what comes after the end that another asks for."""
    if len(parts) == 1 or not end:
        return
    arrays = _native.model_arrays(model)
    moves: Any = sum(map(csr_array, arrays["transitions"]))
    costs = dict(zip((name for name, _ in model.budgets()), arrays["costs"], strict=True))
    for part in parts:
        later = end - part.failed - (part.target or set())
        unexplored = list(later)
        while unexplored:
            state = unexplored.pop()
            found = set(moves.indices[moves.indptr[state] : moves.indptr[state + 1]]) - later
            later |= found
            unexplored.extend(found)
        if part.reward is None:
            goes_on = bool(later & (part.target or set()))
        elif part.target is not None:
            goes_on = part.target != end
        else:
            paid = np.frombuffer(costs[part.reward]).reshape(-1, moves.shape[0])[:, list(later)]
            goes_on = bool(paid[np.isfinite(paid)].any())
        if goes_on:
            raise Error(
                f"`{part.text}` goes on after the states at which another part of the property "
                "ends, and an episode has only one end: make those states absorbing"
            )
