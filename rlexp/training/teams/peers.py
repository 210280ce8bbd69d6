"""Starting a team's other members, which run the same loop as rank 0 and keep no record."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext

from rlexp.arrays import State
from rlexp.collect.lockstep import Lockstep
from rlexp.collect.unroll import Stream
from rlexp.config.schema import Config
from rlexp.envs.batch import Copies, Started
from rlexp.envs.crew import Crew, Holding
from rlexp.envs.make import EnvMaker
from rlexp.envs.opening import open_batch, probe_spaces
from rlexp.envs.spaces import Spaces
from rlexp.envs.supervisor import Supervisor
from rlexp.processes.channel import Channel
from rlexp.processes.shared import SharedArrays
from rlexp.processes.signals import Interrupts
from rlexp.processes.worker import Worker, wait_for_all, wait_for_any
from rlexp.seeds import derive, global_generators
from rlexp.training.device import using_device
from rlexp.training.learner import Learner, rehearse
from rlexp.training.loop import train
from rlexp.training.teams.averaged import AveragedTeam
from rlexp.training.teams.hogwild import HogwildTeam, common_memory
from rlexp.training.teams.launchers import Launch, outer_launch
from rlexp.training.teams.links import FollowersLink, LeadersLink, link_memory
from rlexp.training.teams.team import Team
from rlexp.training.threads import limited_threads

_CHECK_SECONDS = 0.1


def copies_of(config: Config, rank: int, size: int) -> Copies:
    assert config.num_envs is not None
    everyones = Copies(derive(config.seed, "train"), range(config.num_envs), config.num_envs)
    return everyones.split(size)[rank]


@contextmanager
def open_team(
    config: Config, spaces: Spaces, supervisor: Supervisor, version: int
) -> Iterator[Team]:
    """Rank 0's view."""
    if config.algo.topology == "central":
        yield Team(config, version=version)
    elif launch := outer_launch(config):
        with _launched_member(config, launch, version) as team:
            yield team
    else:
        size, is_hogwild = config.num_workers or 1, config.algo.topology == "hogwild"
        slices = [copies_of(config, rank, size) for rank in range(1, size)]
        memory = common_memory(config, spaces) if is_hogwild else link_memory(size)
        with Crew(config.env, spaces, slices, supervisor) as crew:
            for rank in range(1, size):
                crew.start(_follow, config, spaces, rank, version, memory, shared=[memory])
            if is_hogwild:
                peers = _HogwildPeers(crew.workers)
                yield HogwildTeam(config, (0, size), version, memory, peers.meet, peers.heed)
            else:
                yield AveragedTeam(config, (0, size), version, LeadersLink(memory, crew.workers))


class _HogwildPeers:
    """Each rings when it is ready, and when it is done."""

    def __init__(self, workers: Sequence[Worker]) -> None:
        self._working = list(workers)
        self._checked_at = 0.0

    def meet(self) -> None:
        wait_for_all(self._working)
        for worker in self._working:
            worker.ring()

    def heed(self, until_done: bool) -> None:
        """Raise a peer's failure."""
        if until_done:
            wait_for_all(self._working)
        elif time.monotonic() - self._checked_at > _CHECK_SECONDS:
            self._checked_at = time.monotonic()
            for worker in wait_for_any(self._working, timeout=0):
                worker.receive()
                self._working.remove(worker)


@contextmanager
def _launched_member(config: Config, launch: Launch, version: int) -> Iterator[Team]:
    from rlexp.training.teams.gloo import GlooLink  # It imports torch.

    with closing(GlooLink(launch)) as link:
        yield AveragedTeam(config, launch, version, link)


class _NoRecord:
    learning = nullcontext()

    def record(self) -> None:
        pass


def _take_part(config: Config, spaces: Spaces, team: Team, started: Started) -> None:
    with limited_threads(config), using_device(config):
        learner = Learner(config, spaces, team)
        collector = Lockstep(Stream(config, spaces, learner.policy, started))
        rehearse(config, spaces)

        def restore(learned: State, envs: State) -> None:
            if learned:
                learner.restore(learned)
            collector.restore(envs, team.version)

        team.stand_by(collector.snapshot)
        team.assemble({}, restore)
        train(team, collector, learner, _NoRecord(), Interrupts())
        team.leave()


def _follow(
    channel: Channel,
    own: Holding,
    config: Config,
    spaces: Spaces,
    rank: int,
    version: int,
    memory: SharedArrays,
) -> None:
    def meet() -> None:
        channel.ring()
        channel.receive()

    place = rank, config.num_workers or 1
    if config.algo.topology == "hogwild":
        team: Team = HogwildTeam(config, place, version, memory, meet)
    else:
        team = AveragedTeam(config, place, version, FollowersLink(memory, rank, channel))
    _take_part(config, spaces, team, own.started)
    meet()  # Envs are closed only once the clock has stopped.


def join_launch(config: Config, launch: Launch) -> None:
    """Be one of the ranks above 0 that an outer launcher started."""
    copies, maker = copies_of(config, *launch), EnvMaker(config.env)
    with (
        global_generators(derive(copies.key, "globals", copies.numbers.start)),
        Supervisor(config.env.timeout_s).running() as supervisor,
    ):
        spaces = probe_spaces(maker, supervisor.activity)
        with (
            open_batch(config.env, spaces, copies, supervisor.activity, maker) as started,
            _launched_member(config, launch, 0) as team,
        ):
            _take_part(config, spaces, team, started)
