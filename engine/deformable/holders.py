"""What a group hangs from besides bodies: characters' bones, and the vertices of other items."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from treadle.base.hints import Array, Mask, Records
from treadle.core.pieces import Ends
from treadle.core.simulation import Identity
from treadle.deformable.attachments import UNUSED, blank, table_of, without
from treadle.deformable.layout import HolderKind

TIE = np.dtype([(name, np.int32) for name in ("member", "point", "holder", "holder_member", "vertex")])


class Holders(NamedTuple):
    """It never changes. The `holder` of a tie, or of an attachment to a bone, is a place in `identities`.

    Such an attachment's `part` counts the bones of all that identity's members.
    """

    identities: tuple[Identity, ...] = ()
    ties: Records = np.zeros(0, TIE)

    def including(self, identity: Identity) -> tuple["Holders", int]:
        identities = self.identities if identity in self.identities else (*self.identities, identity)
        return self._replace(identities=identities), identities.index(identity)

    def untied(self, rows: slice, points: Mask | None) -> "Holders":
        members = self.ties["member"]
        is_freed = (members >= rows.start) & (members < rows.stop)
        if points is not None:
            is_freed[is_freed] = points[members[is_freed] - rows.start, self.ties["point"][is_freed]]
        return self._replace(ties=self.ties[~is_freed]) if is_freed.any() else self

    def tied(self, rows: slice, points: Mask, holder: Identity, member: int, vertices: Array) -> "Holders":
        """`vertices` has one for each of the `points`, in their order."""
        own, place = self.untied(rows, points).including(holder)
        ties = np.zeros(len(vertices), TIE)
        ties["member"], ties["point"] = np.nonzero(points)
        ties["member"] += rows.start
        ties["holder"], ties["holder_member"], ties["vertex"] = place, member, vertices
        return own._replace(ties=np.concatenate([own.ties, ties]))

    def without(self, identity: object, table: Records) -> tuple["Holders", Records]:
        """And what is left of the group's attachments."""
        place = self.identities.index(identity)
        ties = self.ties[self.ties["holder"] != place]
        table = without(table, (table["kind"] == HolderKind.ON_BONE) & (table["holder"] == place))
        ties["holder"] -= ties["holder"] > place
        table["holder"] -= (table["kind"] == HolderKind.ON_BONE) & (table["holder"] > place)
        return Holders(self.identities[:place] + self.identities[place + 1 :], ties), table

    def ties_to(self, identity: Identity) -> Records:
        ties: Records = self.ties[self.ties["holder"] == self.identities.index(identity)]
        return ties

    def ends(self, identity: Identity) -> Iterator[tuple[Ends, Ends]]:
        """`identity` is the group's."""
        for holder in self.identities:
            if len(ties := self.ties_to(holder)):
                yield (
                    Ends(identity, ties["member"], ties["point"]),
                    Ends(holder, ties["holder_member"], ties["vertex"]),
                )

    def bones_in(self, table: Records) -> tuple[list[tuple[Identity, int, int]], Array]:
        """The identity, member and bone of each that holds some, and which of those each attachment has."""
        own = table[table["kind"] == HolderKind.ON_BONE]
        keys, which = np.unique(own["holder"].astype(np.int64) << 32 | own["part"], return_inverse=True)
        pairs = [(self.identities[key >> 32], key & 0xFFFFFFFF) for key in keys.tolist()]
        return [(each, *divmod(part, len(each.bone_names))) for each, part in pairs], which

    def check(self, identity: Identity, table: Records) -> None:
        """Of one from a file."""
        on_bones, ties = table[table["kind"] == HolderKind.ON_BONE], self.ties
        sizes = [
            (each.count, each.vertex_count, each.count * len(each.bone_names)) for each in self.identities
        ]
        limits = np.array([*sizes, (0, 0, 0)])
        of_ties, of_bones = (limits[each["holder"].clip(-1, len(sizes))] for each in (ties, on_bones))
        for values, ends in (
            (ties["member"], identity.count),
            (ties["point"], identity.vertex_count),
            (ties["holder_member"], of_ties[:, 0]),
            (ties["vertex"], of_ties[:, 1]),
            (on_bones["part"], of_bones[:, 2]),
        ):
            if ((values < 0) | (values >= ends)).any():
                raise ValueError("an item is attached to something that is not there")


def as_on_bodies(table: Records, slots: Sequence[int] | Array) -> Records:
    """As the kernels take it: the attachments to bones are on the proxies in those `slots`."""
    table = table.copy()
    is_on_bone = table["kind"] == HolderKind.ON_BONE
    table["holder"][is_on_bone], table["kind"][is_on_bone] = slots, HolderKind.ON_BODY
    items, places = np.nonzero(table["point"] != UNUSED)
    narrow, wide = table_of(items, table[items, places], len(table)), blank(*table.shape)
    wide[:, : narrow.shape[1]] = narrow
    return wide
