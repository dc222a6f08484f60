"""Dresses a game character in its cape, and plays one of its clips.

It needs Mage.glb from KayKit's Adventurers character pack (CC0):
https://github.com/KayKit-Game-Assets/KayKit-Character-Pack-Adventures-1.0
"""

import argparse

import treadle


def play(world, path, clip):
    """Yields the cape after each step."""
    rig = treadle.Rig.load(path)
    hero = world.add_character(rig, ["Mage_Cape"], bones=rig.pose(clip, 0))
    world.wind = (0, 0, -2.5)  # the clips run on the spot, so the air moves instead
    for tick in range(1, 241):
        hero.bones = rig.pose(clip, tick / 60)
        world.step(1 / 60)
        yield hero.garments[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", metavar="PATH.glb")
    parser.add_argument("clip", nargs="?", default="Running_A", metavar="CLIP", help="default: Running_A")
    options = parser.parse_args()
    with treadle.World() as world:
        try:
            for tick, cape in enumerate(play(world, options.path, options.clip), 1):
                if tick % 30 == 0:  # a renderer would upload cape.render_vertices every time
                    print(
                        f"{tick / 60:.1f} s on {world.device}: the cape trails by {-cape.bounds[0, 2]:.2f} m"
                    )
        except (OSError, ValueError) as error:
            parser.error(str(error))


if __name__ == "__main__":
    main()
