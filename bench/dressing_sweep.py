"""Dresses the Mage and the mannequin with no tuning, and prints how each outfit wears through every clip."""

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.tailoring import Wear, play, tube, wear_of
from treadle import Fabric
from treadle.characters.dressing import dress
from treadle.characters.rig import Rig


def cape(length, width, columns, rows, **options):
    """For the mannequin. It curves round the shoulders, and widens to the hem."""
    down = np.linspace(0, 1, rows)
    rings = 1.5 - length * down, 0.2 + (width - 0.2) * down, 0.13 + 0.17 * np.sqrt(length * down), 0 * down
    return tube(np.transpose(rings), columns, arc=130, **options)


def flat_cape(length, width, columns, rows, **options):
    sheet = Fabric.grid(columns, rows, size=(width, length), plane="xy")
    return Fabric.from_mesh(sheet.vertices + (0, 1.48 - length / 2, -0.15), sheet.triangles, **options)


def skirt(length, hem, columns, rows, **options):
    down = np.linspace(0, 1, rows)
    flare = 0.5 * (down + np.sqrt(down))
    rings = (
        1.05 - length * down,
        0.145 + (hem - 0.145) * flare,
        0.125 + (hem - 0.14) * flare,
        0.02 - 0.02 * down,
    )
    return tube(np.transpose(rings), columns, **options)


OUTFITS = {
    "mage": lambda: ["Mage_Cape"],
    "cape": lambda: [cape(0.9, 0.4, 16, 22)],
    "short cape": lambda: [cape(0.5, 0.3, 12, 12, pinned=True, inwards=True)],
    "long cape": lambda: [cape(1.3, 0.55, 28, 40)],
    "coarse cape": lambda: [cape(0.9, 0.4, 6, 8)],
    "flat cape": lambda: [flat_cape(0.9, 0.5, 16, 24, pinned="top")],
    "skirt": lambda: [skirt(0.5, 0.32, 32, 12)],
    "short skirt": lambda: [skirt(0.3, 0.26, 32, 10, pinned=True, inwards=True)],
    "long skirt": lambda: [skirt(0.85, 0.45, 48, 22)],
    "narrow skirt": lambda: [skirt(0.55, 0.24, 32, 14)],
    "medium skirt": lambda: [skirt(0.5, 0.32, 20, 8)],
    "coarse skirt": lambda: [skirt(0.5, 0.32, 12, 6)],
    "both": lambda: [skirt(0.5, 0.32, 32, 12), cape(0.9, 0.4, 16, 22)],
}


def load(meshes, outfit):
    """The rig, and the meshes of its body."""
    rig = Rig.load(meshes / ("kaykit_mage_cape.glb" if outfit == "mage" else "mannequin.glb"))
    parts = ("Mage_Arm", "Mage_Body", "Mage_Head", "Mage_Leg", "body")
    return rig, [mesh for name, mesh in rig.meshes.items() if name.startswith(parts)]


def line(label, wear):
    shares = f"strain {wear.strain:6.2%}  poke {wear.poke:6.2%}  lasting {wear.lasting:6.2%}"
    lengths = f"jitter {1000 * wear.jitter:5.2f} mm  tremble {1000 * wear.tremble:5.2f} mm"
    return f"{label:34}{shares}  {lengths}  swing {wear.swing:4.2f} m  crossings {wear.crossings:5.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path, help="the folder of kaykit_mage_cape.glb and mannequin.glb")
    parser.add_argument("outfits", nargs="*", default=list(OUTFITS))
    parser.add_argument("--rates", type=int, nargs="+", default=[30, 60, 144])
    parser.add_argument("--collider", default="capsules")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    for name in options.outfits:
        rig, body = load(options.meshes, name)
        outfit = dress(rig, OUTFITS[name](), collider=options.collider)
        for rate in options.rates:
            print(f"{name}, at {rate} frames a second:")
            for clip in rig.clips:
                wears = wear_of(outfit, body, play(rig, outfit, clip, rate, device=options.device), rate)
                print(line(f"  {clip}", Wear(*np.max(wears, axis=0))), flush=True)


if __name__ == "__main__":
    main()
