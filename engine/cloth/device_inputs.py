"""New targets that are on the GPU already, and go into their tracks without passing through the host."""

from treadle.cloth.attributes import Attributes
from treadle.cloth.launching import Launcher
from treadle.cloth.layout import Command, DeviceInput
from treadle.cloth.rows import ITEMS
from treadle.cloth.tracks import Track

RULES = {
    DeviceInput.SPHERES: "finite, with no negative radius",
    DeviceInput.CAPSULES: "finite, with no negative radius",
    DeviceInput.BONES: "finite, with the translation in the last column",
}


class Feeding:
    def __init__(self, launcher: Launcher) -> None:
        self._feeder = launcher.feeder
        # The arrays are kept until the frame that takes them has ended.
        self._fed: dict[Track, dict[int, object]] = {}
        self._fed_before: dict[Track, dict[int, object]] = {}
        self.is_active = False

    def feed(
        self, attributes: Attributes, name: str, value: object, cloths: slice, shape: tuple[int, ...]
    ) -> bool:
        """False if `value` has to go through the host: only there can a list change its length."""
        if self._feeder is None or name.upper() not in DeviceInput.__members__ or name in attributes.changed:
            return False
        track, item = attributes.tracks[name], ITEMS[name]
        rows = track.counts[cloths]
        if not rows[0] or (rows != rows[0]).any():
            return False
        items = (int(rows[0]) // (item[0] if len(item) > 1 else 1), *item)
        array = self._feeder.borrow(name, value)
        if array.dtype != "float32" or array.shape not in (items, shape + items):
            return False
        self._feeder.copy(
            DeviceInput[name.upper()],
            array,
            track.address_of(cloths.start),
            track.capacity,
            len(rows),
            int(rows[0]),
        )
        track.note_fed(self._feeder.read_back)
        self._fed.setdefault(track, {})[cloths.start] = array
        self.is_active = True
        if attributes.may_sleep:
            attributes.command(Command.WAKE, cloths)
        return True

    def end_frame(self) -> None:
        """Targets that have stopped changing are copied to the host, where they outlast the device."""
        assert self._feeder is not None
        for track in self._fed_before.keys() - self._fed.keys():
            track.catch_up()
        self._fed_before, self._fed = self._fed, {}
        self.is_active = bool(self._fed_before)
        if (kind := self._feeder.take_refusal()) is not None:
            raise ValueError(
                f"{kind.name.lower()} must be {RULES[kind]}: an array on the GPU was not, and was ignored"
            )

    def forget(self) -> None:
        self._fed, self._fed_before, self.is_active = {}, {}, False
