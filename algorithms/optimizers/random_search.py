"""Random search: what any optimizer has to beat with the same budget."""

from algorithms.optimizers.search import Search


def random_search(search: Search) -> None:
    while search.spent < 1:
        search.evaluate(search.scatter())
