"""Batch planning for the assignment and refinement of published regions. No database access."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from collector.corpus.anonymity import ANONYMITY_THRESHOLD


@dataclass(frozen=True)
class Batch[Key]:
    """Contributors who all change from `previous_label` ("" for none) to `label`."""

    previous_label: str
    label: str
    members: list[Key]


def plan_batches[Key](
    chains: Mapping[Key, Sequence[str]], labels: Mapping[Key, str]
) -> list[Batch[Key]]:
    """Return the batches to apply, in order, until no further one can be formed.

    `chains` lists the labels that contain each contributor's locality, finest first, in order of
    arrival. `labels` has their current labels. Two rules keep a locality from being inferred:

    - The members of a batch share the previous label as well as the new one. Otherwise the
      intersection of the two could locate one of them.
    - A batch leaves either nobody or ANONYMITY_THRESHOLD contributors under the previous label.
      Otherwise those who remain could be located by elimination.
    """
    groups: dict[str, list[Key]] = defaultdict(list)
    for key in chains:
        groups[labels.get(key, "")].append(key)
    batches: list[Batch[Key]] = []
    pending_labels = set(groups)
    while pending_labels:
        previous_label = min(pending_labels)
        pending_labels.remove(previous_label)
        for batch in _split_group(previous_label, groups[previous_label], chains):
            moved = set(batch.members)
            groups[previous_label] = [key for key in groups[previous_label] if key not in moved]
            groups[batch.label] += batch.members
            pending_labels |= {previous_label, batch.label}
            batches.append(batch)
    return batches


def _split_group[Key](
    previous_label: str, group: Sequence[Key], chains: Mapping[Key, Sequence[str]]
) -> list[Batch[Key]]:
    """Partition `group`, the contributors with `previous_label`, into batches, finest first."""
    candidates: dict[str, list[Key]] = defaultdict(list)
    depths: dict[str, int] = defaultdict(int)
    for key in group:
        chain = chains[key]
        for index, label in enumerate(_get_finer_labels(chain, previous_label)):
            candidates[label].append(key)
            depths[label] = max(depths[label], len(chain) - index)
    remaining, batches = set(group), []
    for label in sorted(candidates, key=lambda label: (-depths[label], label)):
        members = [key for key in candidates[label] if key in remaining]
        if previous_label and len(members) < len(remaining):
            members = members[: max(0, len(remaining) - ANONYMITY_THRESHOLD)]
        if len(members) >= ANONYMITY_THRESHOLD:
            remaining.difference_update(members)
            batches.append(Batch(previous_label, label, members))
    return batches


def _get_finer_labels(chain: Sequence[str], label: str) -> Sequence[str]:
    if not label:
        return chain
    # After a change of the region table, only the locality itself is certain not to be coarser.
    return chain[: chain.index(label) if label in chain else 1]
