"""A robust covariance, kept in the orthonormal basis and in units of sigma, where the classical one is the identity."""

from dataclasses import dataclass

import numpy as np

from leastwise.solver.extended import Floats

# A variance below this share of the total is rounding noise, or negative.
_NOISE = 1e-13


@dataclass(frozen=True, slots=True)
class Sandwich:
    meat: Floats  # (t, q, q)
    blind: Floats  # (q, q) projects on the directions that only a row of leverage one determines

    @property
    def _floor(self) -> Floats:
        floor: Floats = _NOISE * np.maximum(np.abs(self.meat.diagonal(0, 1, 2)).sum(1), 1)
        return floor

    def ratios(self, directions: Floats) -> Floats:
        """(r, t) robust over classical variance along each of r unit vectors; NaN where that is noise."""
        ratios = np.vecdot(directions @ self.meat, directions).T
        seen = np.vecdot(directions @ self.blind, directions)[:, None] < _NOISE
        return np.where(seen & (ratios > self._floor), ratios, np.nan)

    def whiten(self, basis: Floats, effects: Floats) -> Floats:
        """Effects (r, t) along an orthonormal `basis` (q, r), made independent in order; NaN if that can't be done."""
        if not len(effects):
            return effects
        inner = basis.T @ self.meat @ basis
        sound = (np.linalg.eigvalsh(inner)[:, 0] > self._floor) & (np.trace(basis.T @ self.blind @ basis) < _NOISE)
        inner[~sound] = np.eye(len(effects))
        whitened = np.linalg.solve(np.linalg.cholesky(inner), effects.T[..., None])[..., 0].T
        return np.where(sound, whitened, np.nan)
