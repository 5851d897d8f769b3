"""The two papers' own methods: the primal-sketch chain ("tokens") and k-fans ("kfan")."""

from rtdet.models.model import Model
from rtdet.papers.chain import Chain
from rtdet.papers.kfan import KFan
from rtdet.papers.search import Searcher

__all__ = ["Chain", "KFan", "Searcher", "searcher", "validate"]


def _method(model: Model) -> Chain | KFan:
    return Chain.from_arrays(model.arrays) if model.method == "tokens" else KFan.from_arrays(model.arrays)


def validate(model: Model) -> None:
    """Raise RtdetError unless the kernels can run this model safely."""
    _method(model)


def searcher(model: Model) -> Searcher:
    return Searcher(_method(model))
