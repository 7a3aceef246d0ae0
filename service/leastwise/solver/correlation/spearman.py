"""Spearman's rho: Pearson's correlation of the mid-ranks, ranked afresh on the rows that each pair shares."""

from functools import cache

import numpy as np

from leastwise.solver.arrays import Floats
from leastwise.solver.correlation.pairwise import batches
from leastwise.solver.correlation.ranks import Association, Ranks
from leastwise.solver.correlation.significance import cosine, t_test, two_tails

MOST_ROWS_EXACT = 9


def spearman(ranks: Ranks, count: Floats) -> Association:
    """`count` holds the rows that each pair shares."""
    complete = count == ranks.n_rows
    centred = ranks.centred()
    products = centred @ centred.T
    squares = np.repeat(products.diagonal()[:, np.newaxis], len(products), axis=1)
    for first, second in batches(np.triu(~complete), ranks.n_rows):
        shared, sides = ranks.present[first] & ranks.present[second], []
        for cell in ((first, second), (second, first)):
            below, through = ranks.among(cell[0], shared)
            side = (below + through - count[cell][:, np.newaxis]) * shared
            squares[cell] = np.vecdot(side, side)
            sides.append(side)
        products[first, second] = products[second, first] = np.vecdot(*sides)

    rho = cosine(products, squares)
    p_values = t_test(rho, count - 2)
    if count.min() <= MOST_ROWS_EXACT:
        # Ties lower the sum of squares, so it shows whether there are any.
        untied = squares == (count**3 - count) / 3
        exact = untied & untied.T & (count >= 2) & (count <= MOST_ROWS_EXACT)
        for n_rows in np.unique(count[exact]):
            cells = exact & (count == n_rows)
            distance = (squares[cells] - products[cells]) / 2
            p_values[cells] = two_tails(_distances(int(n_rows)), distance)
    return Association(rho, p_values)


@cache
def _distances(n_rows: int) -> Floats:
    """How many orderings of `n_rows` ranks lie at each squared distance from the sorted one."""
    size = (n_rows**3 - n_rows) // 3 + 1
    # One row for each set of ranks that may fill the first places.
    ways = np.zeros((1 << n_rows, size))
    ways[0, 0] = 1
    for used in range(len(ways) - 1):
        for rank in range(n_rows):
            if not used >> rank & 1:
                step = (rank - used.bit_count()) ** 2
                ways[used | 1 << rank, step:] += ways[used, : size - step]
    return np.array(ways[-1])
