"""The optimizers by name. Each is imported only when a run needs it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    # "module:Class" within this package.
    implementation: str
    thresholdout: bool = False
    has_acquisition: bool = False


OPTIMIZERS = {
    "random": Entry("random_search:RandomSearch"),
    "bo": Entry("bo:FastSmac", has_acquisition=True),
    "bo-tho": Entry("bo:FastSmac", thresholdout=True, has_acquisition=True),
    "smac": Entry("stock_smac:StockSmac", has_acquisition=True),
}
