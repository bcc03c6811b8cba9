"""The tiny walk's exercises and oracle. They work from a table of moves, and the solution by arithmetic."""

import statistics

from rlgrade.author import edges, exercise, uniform, whole

# For each cell before the goal, where moving left and moving right lead.
LEADS_TO = [(0, 1), (0, 2), (1, 3)]
PAYS = [-0.01, -0.01, -0.01, 1.0]


def hidden_inputs(rng):
    """Draw what grading uses in place of the defaults in checks/inputs.py."""
    seed = whole(rng, 1000, 10**6)
    sampling = {"chances": uniform(rng, 0.5, 0.9, 3), "horizon": whole(rng, 3, 5), "seeds": [seed, seed + 1]}
    changed = {"endings": {"horizon": whole(rng, 3, 9)}, "sampling": sampling}
    return {"first_seed": whole(rng, 1000, 10**6), "changed_conditions": changed}


def chance_of_start(cell):
    """Return the chance that an episode starts in this cell."""
    return 0.5 if cell in (0, 1) else 0.0


def exact_returns(chances, horizon):
    """Return the expected return from cells 0 and 1, for these chances of moving right in each cell."""
    values = [0.0] * 4
    for _ in range(horizon):
        worth = [paid + value for paid, value in zip(PAYS, values, strict=True)]
        for cell, (left, right) in enumerate(LEADS_TO):
            values[cell] = (1 - chances[cell]) * worth[left] + chances[cell] * worth[right]
    return values[:2]


@exercise(stage=1, lesson="walk-01#Two ways to end")
def step(position, elapsed, action, horizon):
    """Make one move, and return a dict of position, reward, terminated and truncated."""
    cell = LEADS_TO[position][action]
    is_last_move = elapsed + 1 == horizon
    return {"position": cell, "reward": PAYS[cell], "terminated": cell == 3, "truncated": is_last_move and cell < 3}


@step.cases(keys=["position", "reward"])
def moves_are_paid(rng):
    """A move goes to the next cell or stays at the wall. Reaching the goal pays 1, and any other move -0.01."""
    for position in range(3):
        for action in range(2):
            yield {"position": position, "elapsed": 0, "action": action, "horizon": 8}


@step.cases
def episodes_end_in_one_way(rng):
    """Reaching the goal is termination, even on the last move. Any other last move is truncation."""
    for horizon in (2, whole(rng, 3, 1000)):
        for position in (2, 1):
            for elapsed in (horizon - 1, horizon - 2):
                yield {"position": position, "elapsed": elapsed, "action": 1, "horizon": horizon}


@step.mistake("An episode is both terminated and truncated.", hint="Which ending has priority on the last move?")
def both_endings_at_once(position, elapsed, action, horizon):
    return step(position, elapsed, action, horizon) | {"truncated": elapsed + 1 == horizon}


@step.mistake("The walker leaves the cells.", hint="What is left of cell 0?", lesson="walk-01#Starts and walls")
def walks_through_the_wall(position, elapsed, action, horizon):
    return step(position, elapsed, action, horizon) | {"position": position + (1 if action else -1)}


@exercise(stage=2, lesson="walk-01#Returns")
def returns_to_go(rewards):
    """For each step, the sum of the rewards from that step on."""
    return [sum(rewards[index:]) for index in range(len(rewards))]


@returns_to_go.cases
def returns_are_suffix_sums(rng):
    case = {"rewards": uniform(rng, 1, 5, 4)}
    yield case
    yield from edges.zeros(case, "rewards")
    yield from edges.empty(case, "rewards")


@returns_to_go.mistake("Each return adds up the past.", hint="Which rewards can an action still change?")
def sums_the_past(rewards):
    return returns_to_go(rewards[::-1])[::-1]


@exercise(stage=2, lesson="walk-01#Returns", needs=["step"], may_use=["returns_to_go"], if_slow="Walk only once.")
def episode_return(start, actions):
    """The sum of the rewards of one episode. Actions after the goal is reached count for nothing."""
    if start == 3 or not actions:
        return 0.0
    cell = LEADS_TO[start][actions[0]]
    return PAYS[cell] + episode_return(cell, actions[1:])


@episode_return.cases
def an_episode_stops_at_the_goal(rng):
    yield {"start": 0, "actions": [1, 0]}
    yield {"start": 1, "actions": [1, 1] + [0] * whole(rng, 1, 4)}
    yield {"start": whole(rng, 0, 1), "actions": [whole(rng, 0, 1) for _ in range(8)]}


@episode_return.mistake("Only the first reward counts.", hint="How many moves does the episode make?")
def first_reward_alone(start, actions):
    return episode_return(start, actions[:1])


@exercise(stage=3, lesson="walk-01#Estimates")
def estimate(scores):
    """A dict of the mean and the variance, which divides by n - 1. Fewer than two scores raise ValueError."""
    if len(scores) < 2:
        raise ValueError
    return {"mean": statistics.fmean(scores), "variance": statistics.variance(scores)}


@estimate.cases
def the_variance_is_the_samples(rng):
    case = {"scores": [uniform(rng, 0, 1), uniform(rng, 2, 3), uniform(rng, 7, 9)]}
    yield case
    yield from edges.ties(case, "scores")
    yield from edges.single(case, "scores")


@estimate.mistake("The variance divides by n.", hint="What does your library divide by unless told otherwise?")
def variance_over_n(scores):
    return estimate(scores) | {"variance": statistics.pvariance(scores)}
