"""A rigged file as something to simulate: one character, who plays a clip over and over."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from treadle.base.errors import MeshError
from treadle.characters.handles import Character
from treadle.characters.rig import Rig
from treadle.tasks import Frame
from treadle.world import World


def character_builder(path: Path, cloths: Sequence[str], clip: str | None) -> Callable[[World], Character]:
    """`cloths` go from the inside out. With no `clip`, a file's only one plays."""
    rig = Rig.load(path)
    for name in cloths or [""]:
        if name not in rig.meshes:
            raise _no_such("--cloth", name, path, "meshes", rig.meshes)
    garments = [rig.meshes[name].name for name in cloths]
    if repeated := [name for name in garments if garments.count(name) > 1]:
        raise ValueError(f"--cloth names {repeated[0]} twice")
    if clip is None and len(rig.clips) <= 1:
        clip = next(iter(rig.clips), None)
    elif clip not in rig.clips:
        raise _no_such("--clip", clip, path, "clips", rig.clips)

    def build(world: World) -> Character:
        if clip is None:
            return world.add_character(rig, garments)
        character, seconds = world.add_character(rig, garments, bones=rig.pose(clip, 0.0)), 0.0

        def animate(frame: Frame) -> None:
            nonlocal seconds
            seconds += frame.dt
            character.bones = rig.pose(clip, seconds)

        world.add_task("character.animate", animate, before="cloth.begin_frame")
        return character

    return build


def check_is_no_character(path: Path) -> None:
    """All of a character's meshes as one cloth would be of no use."""
    try:
        meshes = Rig.load(path).meshes
    except MeshError:
        return
    if len(meshes) > 1:
        raise ValueError(
            f"{path} is rigged: name a garment with --cloth, or a mesh to hang alone with --mesh. "
            f"Its meshes are {', '.join(meshes)}"
        )


def _no_such(flag: str, name: str | None, path: Path, kind: str, choices: Collection[str]) -> ValueError:
    given = f", not {name!r}" if name else ""
    return ValueError(
        f"{flag} must name one of the {kind} of {path}{given}: it has {', '.join(choices) or 'none'}"
    )
