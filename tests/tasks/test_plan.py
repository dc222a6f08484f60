"""Random edits of a pipeline, against NetworkX."""

import random

import networkx
import pytest

from treadle.tasks import GraphError, Pipeline


@pytest.mark.parametrize("seed", range(10))
def test_only_cycles_are_refused_and_removals_keep_the_order(seed):
    rng, pipeline, order = random.Random(seed), Pipeline(), networkx.DiGraph()
    tasks, ran, refused = {}, [], 0
    for name in map(str, range(80)):
        after, before = (rng.sample(list(tasks), min(len(tasks), rng.randint(0, 2))) for _ in range(2))
        arguments = name, lambda _, name=name: ran.append(name), after, before
        if any(networkx.has_path(order, later, earlier) for later in before for earlier in after):
            with pytest.raises(GraphError, match=f"task '{name}' would make a cycle"):
                pipeline.add_task(*arguments)
            refused += 1
            continue
        tasks[name] = pipeline.add_task(*arguments)
        order.add_node(name)
        order.add_edges_from([*((other, name) for other in after), *((name, other) for other in before)])
        if rng.random() < 0.3:  # It stays in `order`, since the others keep their places.
            pipeline.remove(tasks.pop(rng.choice(list(tasks))))
    pipeline.simulate(0.01).wait()
    assert refused and sorted(ran) == sorted(tasks)
    assert all(networkx.ancestors(order, name).isdisjoint(ran[place:]) for place, name in enumerate(ran))
