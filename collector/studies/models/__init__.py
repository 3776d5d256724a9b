from collector.studies.models.answers import Listener, MachineAnswer, Trial
from collector.studies.models.material import (
    Comparison,
    Item,
    Pair,
    Recording,
    Stimulus,
    UploadBundle,
)
from collector.studies.models.study import Condition, Study

__all__ = [
    "Comparison",
    "Condition",
    "Item",
    "Listener",
    "MachineAnswer",
    "Pair",
    "Recording",
    "Stimulus",
    "Study",
    "Trial",
    "UploadBundle",
]
