"""Computer and radio networks."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .domain import Chances, Domain, binomial, coin, drift, independent, largest, uniform

Bits = tuple[int, ...]


class Farm(NamedTuple):
    load: int
    waiting: int
    servers: int


@dataclass
class Queue(Domain[Farm]):
    """A server farm whose load is unseen, in the manner of a Markov-modulated queue.

    Up to three jobs arrive in a step, at one of four rates. The queue and the number of running
    servers are seen, and one server can be started or stopped in a step. A waiting job costs 1 a
    step and a full queue 20 more. The budget is on energy: 1 for each running server, 3 for a start.
    """

    capacity: int = 50
    most_servers: int = 6

    discount = 0.98
    minimize = True
    settings = (1, 2, 3, 4, 6, 8, 12, 20)
    episodes = 6000
    ARRIVAL = (0.05, 0.2, 0.4, 0.65)
    SERVICE = 0.4

    def actions(self) -> list[str]:
        return ["keep", "start", "stop"]

    def budgets(self) -> dict[str, float]:
        return {"energy": self.per_step(2.9)}

    def start(self) -> Chances[Farm]:
        return uniform(Farm(load, 0, 2) for load in range(len(self.ARRIVAL)))

    def step(self, state: Farm, action: int) -> Chances[Farm]:
        servers = min(max(state.servers + (0, 1, -1)[action], 0), self.most_servers)
        served = binomial(min(state.servers, state.waiting), self.SERVICE)
        arrived = binomial(3, self.ARRIVAL[state.load])
        loads = drift(state.load, len(self.ARRIVAL) - 1, 0.02, 0.02)
        for (load, gone, new), chance in independent([loads, served, arrived]):
            yield Farm(load, min(state.waiting - gone + new, self.capacity), servers), chance

    def observe(self, action: int, state: Farm) -> Chances[str]:
        return [(f"q{state.waiting}-s{state.servers}", 1.0)]

    def payoffs(self, state: Farm, action: int) -> Sequence[float]:
        full = state.waiting == self.capacity
        return state.waiting + 20 * full, state.servers + 3 * (action == 1)

    def features(self, state: Farm) -> Sequence[float]:
        return state.waiting, state.servers, 3 * self.ARRIVAL[state.load] / self.SERVICE

    def rule(self, means: Sequence[float], setting: float) -> int:
        """Staff for most of the estimated load, and one more server for every `setting` jobs."""
        waiting, servers, needed = means
        wanted = min(0.8 * needed + waiting / setting, self.most_servers)
        return 1 if wanted > servers + 0.7 else 2 if wanted < servers - 0.7 else 0


class Links(NamedTuple):
    ages: tuple[int, ...]
    good: Bits


@dataclass
class AgeOfInformation(Domain[Links]):
    """Keeping readings fresh under a power limit, over Gilbert-Elliott channels.

    In each step one sensor may be polled, at low or high power. Each channel is good or bad,
    unseen, and changes slowly. The loss is the weighted sum of the ages of the latest readings.
    The monitor sees all the ages, or else only whether its poll succeeded.
    """

    sensors: int = 2
    oldest: int = 20
    sees_ages: bool = True
    discount: float = 1.0
    average: bool = True
    episodes: int = 300

    minimize = True
    settings = (2, 3, 4, 5, 6, 8, 10, 13)
    # [power][whether the channel is good]
    SUCCESS = ((0.05, 0.85), (0.5, 0.98))
    POWER = (1.0, 3.0)

    def actions(self) -> list[str]:
        polls = itertools.product(range(self.sensors), ("low", "high"))
        return ["idle", *(f"poll-{sensor}-{power}" for sensor, power in polls)]

    def budgets(self) -> dict[str, float]:
        return {"power": self.per_step(0.25 * self.sensors)}

    def start(self) -> Chances[Links]:
        channels = itertools.product((0, 1), repeat=self.sensors)
        return uniform(Links((2,) * self.sensors, good) for good in channels)

    def step(self, state: Links, action: int) -> Chances[Links]:
        older = tuple(min(age + 1, self.oldest) for age in state.ages)
        outcomes = [(older, 1.0)]
        if action:
            sensor, power = divmod(action - 1, 2)
            fresh = (*older[:sensor], 1, *older[sensor + 1 :])
            outcomes = coin(self.SUCCESS[power][state.good[sensor]], fresh, older)
        for good, chance in independent(coin(0.93, now, 1 - now) for now in state.good):
            yield from ((Links(ages, good), chance * share) for ages, share in outcomes)

    def observe(self, action: int, state: Links) -> Chances[str]:
        if self.sees_ages:
            return [("ages-" + "-".join(map(str, state.ages)), 1.0)]
        return [("reading" if 1 in state.ages else "silence", 1.0)]

    def _weighted(self, state: Links) -> list[float]:
        return [(1 + 0.5 * sensor) * age for sensor, age in enumerate(state.ages)]

    def payoffs(self, state: Links, action: int) -> Sequence[float]:
        return sum(self._weighted(state)), self.POWER[(action - 1) % 2] if action else 0.0

    def features(self, state: Links) -> Sequence[float]:
        return [*self._weighted(state), *(self.SUCCESS[0][good] for good in state.good)]

    def rule(self, means: Sequence[float], setting: float) -> int:
        """Poll at low power where that removes the most age, if it removes enough."""
        gains = [means[sensor] * means[self.sensors + sensor] for sensor in range(self.sensors)]
        return 1 + 2 * largest(gains) if max(gains) >= 0.4 * setting else 0


@dataclass
class Spectrum(Domain[Bits]):
    """Opportunistic spectrum access, in the manner of Zhao, Tong, Swami and Chen.

    Licensed users come and go on each channel. In each slot a radio senses one channel, with a
    cautious or a bold detector, and sends if it seems idle. It earns the channel's bandwidth if it
    is idle, and otherwise collides. The budget is on collisions.
    """

    channels: int = 4
    discount: float = 1.0
    average: bool = True
    episodes: int = 300

    settings = (0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)
    # The probability of sending: [detector][whether the channel is idle]
    SENDS = ((0.02, 0.6), (0.25, 0.95))

    def actions(self) -> list[str]:
        pairs = itertools.product(range(self.channels), ("cautious", "bold"))
        return [f"{detector}-{channel}" for channel, detector in pairs]

    def budgets(self) -> dict[str, float]:
        return {"collisions": self.per_step(0.02)}

    def start(self) -> Chances[Bits]:
        return uniform(itertools.product((0, 1), repeat=self.channels))

    def _idle_next(self, state: Bits, channel: int) -> float:
        """The wider channels change hands more often."""
        change = 0.05 + 0.15 * channel / self.channels
        return 1 - 1.5 * change if state[channel] else change

    def step(self, state: Bits, action: int) -> Chances[Bits]:
        return independent(coin(self._idle_next(state, c), 1, 0) for c in range(self.channels))

    def observe(self, action: int, state: Bits) -> Chances[str]:
        channel, detector = divmod(action, 2)
        idle = state[channel]
        return coin(self.SENDS[detector][idle], "delivered" if idle else "collided", "held")

    def payoffs(self, state: Bits, action: int) -> Sequence[float]:
        channel, detector = divmod(action, 2)
        idle, (rash, right) = self._idle_next(state, channel), self.SENDS[detector]
        return (1 + 0.1 * channel) * idle * right, (1 - idle) * rash

    def features(self, state: Bits) -> Sequence[float]:
        return [self._idle_next(state, channel) for channel in range(self.channels)]

    def rule(self, means: Sequence[float], setting: float) -> int:
        """The myopic channel, sensed boldly if it is likely enough to be idle."""
        channel = largest([(1 + 0.1 * channel) * idle for channel, idle in enumerate(means)])
        return 2 * channel + (means[channel] > setting)

    def name(self, state: Bits) -> str:
        return "".join("i" if idle else "b" for idle in state)


@dataclass
class Intrusion(Domain[Bits]):
    """Responding to an intruder on an attack graph, from noisy alerts.

    Hosts 0 and 1 face the outside, and host h can be reached from hosts h - 2 and h - 3. In each
    step the intruder may take one host within reach. An alert names at most one host, and is often
    false. A taken host loses more the deeper it lies. Reimaging cleans a host; the budget is on
    that downtime.
    """

    hosts: int = 11

    discount = 0.97
    minimize = True
    settings = (0.1, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 0.95)
    # The total has a long tail. With 2,000 episodes its standard error is above the shortfall that we allow.
    episodes = 12000

    def actions(self) -> list[str]:
        return ["watch", *(f"reimage-{host}" for host in range(self.hosts))]

    def budgets(self) -> dict[str, float]:
        return {"downtime": self.per_step(0.15)}

    def start(self) -> Chances[Bits]:
        return [((0,) * self.hosts, 1.0)]

    def step(self, state: Bits, action: int) -> Chances[Bits]:
        taken = tuple(bit if host != action - 1 else 0 for host, bit in enumerate(state))
        exposed = [
            host
            for host in range(self.hosts)
            if not taken[host] and (host < 2 or any(taken[max(host - 3, 0) : host - 1]))
        ]
        each = min(0.05, 0.2 / max(len(exposed), 1))
        yield taken, 1 - each * len(exposed)
        yield from (((*taken[:host], 1, *taken[host + 1 :]), each) for host in exposed)

    def observe(self, action: int, state: Bits) -> Chances[str]:
        odds = [0.4 if bit else 0.02 for bit in state]
        total = 1 + sum(odds)
        return [("quiet", 1 / total), *((f"alert-{h}", o / total) for h, o in enumerate(odds))]

    def payoffs(self, state: Bits, action: int) -> Sequence[float]:
        return sum(bit * (1 + host) for host, bit in enumerate(state)), action > 0

    def features(self, state: Bits) -> Sequence[float]:
        return state

    def rule(self, means: Sequence[float], setting: float) -> int:
        """Reimage the likeliest host, if it is likely enough."""
        return 1 + largest(means) if max(means) > setting else 0
