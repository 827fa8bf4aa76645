"""Always gives weights: the best, or else the best of those that come nearest to the limits."""

import numpy as np

from ...model.solver.threads import OneBlasThread
from .newton import solve_dual
from .problem import Multipliers, Problem, Solution


def solve(problem: Problem, guess: Multipliers | None = None) -> Solution:
    """`guess` is an earlier answer's, and only saves time."""
    unpriced = Multipliers(np.zeros(len(problem.rows)))
    guess = guess if guess and len(guess.rows) == len(problem.rows) else unpriced
    with OneBlasThread(), np.errstate(all="ignore"):  # with no feasible weights the prices grow without end
        if solution := solve_dual(problem, guess, problem.held):
            return solution
        from .conic import loosened_to, nearest_to_limits, solve_conic  # seldom needed, and slow to import

        if not (solution := solve_conic(problem)):
            problem = loosened_to(problem, nearest := nearest_to_limits(problem))
            solution = solve_conic(problem) or Solution(nearest, unpriced, "nearest")
        # From Clarabel's prices, Newton's method gives exact zeros and the last digits.
        polished = solve_dual(problem, solution.multipliers, solution.weights)
        return polished._replace(solver="clarabel") if polished else solution
