"""Learning, from an environment with no model behind it and from a model."""

import os
import random
import signal
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest

import pga_pomdp as pga

ROOT = Path(__file__).parents[2]


class Doors:
    """A scout sees the right door at once, and may wave. A step later the walker picks a door."""

    possible_agents = ("scout", "walker")

    def action_space(self, agent: str) -> Any:
        return SimpleNamespace(n=2)

    def observation_space(self, agent: str) -> Any:
        return SimpleNamespace(n=2, start=1)

    def reset(self, seed: int) -> Any:
        self.agents = list(self.possible_agents)
        self.right, self.steps = random.Random(seed).randrange(2), 0
        return {"scout": 1 + self.right, "walker": 1}, self.each({"common": 0})

    def step(self, actions: dict[str, int]) -> Any:
        self.steps += 1
        done = self.steps == 2
        wave = 0 if done else actions["scout"]
        reward = done and actions["walker"] == self.right
        infos = {"scout": {"common": wave, "waves": wave}, "walker": {"common": wave}}
        return self.each(1), self.each(reward), self.each(done), self.each(False), infos

    def each(self, value: object) -> dict[str, Any]:
        return dict.fromkeys(self.possible_agents, value)


def simulator(env: Doors, **budgets: float) -> pga.ParallelSimulator:
    return pga.ParallelSimulator(
        env, horizon=2, budgets=budgets, common_observations=2, observe_first=True
    )


def test_agents_learn_to_signal_and_run_apart(tmp_path: Path) -> None:
    learned = pga.learn(simulator(Doors()), episodes=100_000)
    assert (learned.estimate.mean, learned.value) == (1, None)
    assert "<svg" in learned.curve_svg
    learned.policy.save(tmp_path / "doors.json")
    policy = pga.Policy.read(tmp_path / "doors.json")
    for right in (0, 1):
        scout, walker = (policy.runner(agent=agent) for agent in (0, 1))
        for runner, seen in ((scout, right), (walker, 0)):
            runner.act()
            runner.observe(seen)
        walker.act()
        walker.observe(2 * scout.act())
        assert walker.act() == right


def test_a_budget_is_kept() -> None:
    learned = pga.learn(simulator(Doors(), waves=0.25), episodes=100_000)
    assert learned.status == "feasible"
    assert learned.costs["waves"].estimate.mean < 0.25
    assert learned.estimate.mean > 0.7


def test_a_model_gives_exact_values() -> None:
    model = pga.Model.read(ROOT / "problems/channel.dpomdp")
    learned = pga.learn(model, episodes=5_000)
    assert learned.value == pytest.approx(pga.evaluate(model, learned.policy).value)


def test_faults_are_named() -> None:
    class Broken(Doors):
        def step(self, actions: dict[str, int]) -> Any:
            raise RuntimeError("no power")

    class Wild(Doors):
        def step(self, actions: dict[str, int]) -> Any:
            return self.each(7), *super().step(actions)[1:]

    class Continuous(Doors):
        def observation_space(self, agent: str) -> Any:
            return SimpleNamespace(shape=(3,))

    with pytest.raises(pga.Error, match="step 2 of episode 1: RuntimeError: no power") as caught:
        pga.learn(simulator(Broken()))
    assert isinstance(caught.value.__cause__, RuntimeError)
    with pytest.raises(pga.Error, match="observation 7 of agent `scout` is not in range"):
        pga.learn(simulator(Wild()))
    with pytest.warns(UserWarning, match="no agent's info ever had the cost `fuel`"):
        pga.learn(simulator(Doors(), fuel=1), episodes=1_000)
    with pytest.raises(pga.Error, match="needs Discrete"):
        simulator(Continuous())


def test_agents_that_leave_and_extra_keys_change_nothing() -> None:
    class Lonely(Doors):
        def reset(self, seed: int) -> Any:
            observations, infos = super().reset(seed)
            return {**observations, "state": [0.5]}, {**infos, "state": None}

        def step(self, actions: dict[str, int]) -> Any:
            return {"scout": 1}, {"scout": 3}, {"scout": False}, {}, {"scout": {"common": 1}}

    game = simulator(Lonely(), waves=1)
    game.reset(0)
    game.step([0, 0])
    assert game.step([0, 0]) == (1, [0, 0], 1.5, [0], False)


def test_ctrl_c_keeps_a_policy() -> None:
    class Tiring(Doors):
        episodes = 0

        def reset(self, seed: int) -> Any:
            self.episodes += 1
            if self.episodes == 1_000:
                os.kill(os.getpid(), signal.SIGINT)
            return super().reset(seed)

    with pytest.raises(pga.Interrupted) as caught:
        pga.learn(simulator(Tiring()))
    assert isinstance(caught.value.result, pga.Learned)
    assert caught.value.result.stop == "interrupted"
