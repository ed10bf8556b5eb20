"""The Fire Hawk Optimizer, by the equations of the tumor paper. A move is kept if it improves."""

import numpy as np
from scipy.spatial.distance import cdist

from algorithms.optimizers.search import Search

# The paper draws the number of hawks from a Gaussian and gives no width. This is the original algorithm's.
HAWK_SHARE = 0.2


def fire_hawk(search: Search) -> None:
    random = search.random
    birds = search.scatter()
    costs = search.evaluate(birds)
    while search.spent < 1:
        order = costs.argsort()
        birds, costs = birds[order], costs[order]
        count = int(
            np.clip(np.ceil(abs(random.normal(0, HAWK_SHARE * len(birds)))), 1, max(1, len(birds) // 2))
        )
        hawks, prey = birds[:count], birds[count:]
        apart = cdist(hawks, hawks) + np.diag(np.full(count, np.inf))
        pulls = random.random((2, len(birds), 1))
        # Each prey lies in its nearest hawk's territory, whose safe place is the middle of its prey.
        territory = cdist(prey, hawks).argmin(1)
        members = territory == np.arange(count)[:, None]
        safe = members @ prey / members.sum(1, keepdims=True).clip(1)
        toward = np.vstack([np.tile(search.best, (count, 1)), hawks[territory]])
        away = np.vstack([hawks[apart.argmin(1)], safe[territory]])
        moves = birds + pulls[0] * (toward - birds) - pulls[1] * (away - birds)
        new_costs = search.evaluate(moves)
        better = new_costs < costs
        birds[better], costs[better] = moves[better], new_costs[better]
