"""Drives the cape of a game character from its animation. Only bones are uploaded.

It needs Mage.glb from KayKit's Adventurers character pack (CC0):
https://github.com/KayKit-Game-Assets/KayKit-Character-Pack-Adventures-1.0
"""

import argparse
from pathlib import Path

import numpy as np
from gltf_rig import Rig

import treadle

DT = 1 / 60
SECONDS = 4
HEM_TRAVEL = 0.3
COLLAR_DEPTH = 0.05
BREEZE = (0.0, 0.0, -2.5)  # the clips run on the spot, so the air moves instead

# The two joints of each capsule, each with its radius.
BODY = [
    (("hips", 0.31), ("chest", 0.25)),
    *(((f"upperleg.{side}", 0.13), (f"lowerleg.{side}", 0.12)) for side in "lr"),
    *(((f"lowerleg.{side}", 0.12), (f"foot.{side}", 0.14)) for side in "lr"),
    *(((f"foot.{side}", 0.14), (f"toes.{side}", 0.12)) for side in "lr"),
    *(((f"upperarm.{side}", 0.09), (f"lowerarm.{side}", 0.12)) for side in "lr"),
    *(((f"lowerarm.{side}", 0.12), (f"hand.{side}", 0.13)) for side in "lr"),
]
JOINTS = sorted({joint for ends in BODY for joint, _ in ends})


def add_cape(world: treadle.World, path: Path, rig: Rig) -> treadle.Cloth:
    heights = treadle.Fabric.load(path, mesh="Mage_Cape").vertices[:, 1]
    below_collar = np.maximum(heights.max() - COLLAR_DEPTH - heights, 0)
    fabric = treadle.Fabric.load(path, mesh="Mage_Cape", pinned=below_collar == 0)
    # The file gives the cape no weights: it is a child of the chest.
    skin = treadle.Skin(
        np.full((len(heights), 1), JOINTS.index("chest")),
        np.ones((len(heights), 1)),
        travel=HEM_TRAVEL * below_collar / below_collar.max(),
        backstop=0.1 * below_collar,
        backstop_radius=2.0,
        capsules=[[(*rig.rest_position(joint), radius) for joint, radius in ends] for ends in BODY],
        capsule_bones=[[JOINTS.index(joint) for joint, _ in ends] for ends in BODY],
    )
    return world.add_cloth(
        fabric, skin=skin, bones=rig.bones(JOINTS, 0), wind=BREEZE, gusts=0.5, thickness=0.03, friction=0.1
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, metavar="PATH.glb")
    parser.add_argument("clip", nargs="?", default="Running_A", metavar="CLIP", help="default: Running_A")
    options = parser.parse_args()
    with treadle.World() as world:
        try:
            rig = Rig(options.path, options.clip)
            cape = add_cape(world, options.path, rig)
        except (OSError, ValueError) as error:
            parser.error(str(error))
        for tick in range(1, round(SECONDS / DT) + 1):
            cape.bones = rig.bones(JOINTS, tick * DT)
            world.step(DT)
            if tick % 30 == 0:
                # A renderer would upload cape.positions and cape.normals here.
                print(f"{tick * DT:.1f} s on {world.device}: the cape trails by {-cape.bounds[0, 2]:.2f} m")


if __name__ == "__main__":
    main()
