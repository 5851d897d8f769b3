"""A tree of Gaussian links between the parts' states (primal-sketch paper, section 5)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True, eq=False)
class Tree:
    """Each entry's state, alone and given its parent's. States are measured from the entry's mean."""

    parent: NDArray[np.int32]
    """-1 for a root."""
    offset: NDArray[np.float32]
    """2 x entries x 5: the mean alone, and the mean given a parent whose state is 0."""
    gain: NDArray[np.float32]
    """Entries x 5 x 5: how the mean follows the parent's state."""
    whitening: NDArray[np.float32]
    """2 x entries x 5 x 5: lower triangular matrices that make a residual standard normal."""

    @property
    def spread(self) -> NDArray[np.float32]:
        """2 x entries x 5: the standard deviations of the residuals."""
        return np.linalg.norm(np.linalg.inv(self.whitening), axis=-1)

    def is_sound(self) -> bool:
        """Whether it has no cycle, and its Gaussians are proper ones."""
        proper = (np.einsum("...ii->...i", self.whitening) > 1e-4).all() and not np.triu(self.whitening, 1).any()
        return bool(proper) and sum(map(len, self.generations())) == len(self.parent)

    def generations(self) -> list[NDArray[np.intp]]:
        """The roots, their children and so on. Entries on a cycle are in none."""
        found = [np.flatnonzero(self.parent < 0)]
        while len(children := np.flatnonzero(np.isin(self.parent, found[-1]))):
            found.append(children)
        return found

    def expected(self, states: NDArray[np.float32], entries: NDArray[np.intp]) -> NDArray[np.float32]:
        """Hypotheses x `entries` x 5: the means given the parents' states."""
        parents = states[:, self.parent[entries]].transpose(1, 2, 0)
        return self.offset[1, entries] + (self.gain[entries] @ parents).transpose(2, 0, 1)

    def log_likelihood(self, states: NDArray[np.float32], seen: NDArray[np.float32]) -> NDArray[np.float32]:
        """Eq. 8 for each hypothesis, up to a constant. A part or link counts by the probability that it was seen."""
        residuals = np.stack([states - self.offset[0], states - self.expected(states, np.arange(len(self.parent)))])
        squares = np.square(self.whitening @ residuals.transpose(0, 2, 3, 1)).sum(2)
        alone, linked = np.log(np.einsum("...ii->...i", self.whitening)).sum(-1, keepdims=True) - 0.5 * squares
        return (seen * (alone.T + seen[:, self.parent] * (linked - alone).T)).sum(1)
