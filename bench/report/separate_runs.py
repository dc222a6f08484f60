"""Peers' figures from an H100 that the benchmarks do not take themselves, and what to know about them."""

from typing import NamedTuple


class Peer(NamedTuple):
    name: str
    ms: float
    quality: str


# For each of our benchmarks, the faster peer.
PEERS = {
    "test_step[cuda-cape]": Peer("NvCloth", 0.091, "1.0%"),
    "test_step_and_read_positions[cape]": Peer("NvCloth", 0.129, "1.0%"),
    "test_step[cuda-crowd]": Peer("NvCloth", 0.73, "1.0%"),
    "test_step_and_read_positions[crowd]": Peer("NvCloth", 1.25, "1.0%"),
    "test_step[cuda-sheet]": Peer("Newton", 4.46, "1.2%"),
    "test_step[cuda-sail]": Peer("Newton", 37.6, "30%"),
    "test_step[cuda-fold]": Peer("NvCloth", 1.54, "1.3%"),
    "test_step[cuda-pile]": Peer("Newton", 2.34, "15.46 m"),
}

CAVEATS = """\
† Not from the same run: taken separately on an H100, so the ratios are rough. Each is the faster of the two.

- NvCloth 1.1.6 needed small patches to build for sm_90, and ran fully stiff. Its times include its work on
  the host, and its strains come from an H200. It always copies positions to the host; that copy was cut out
  for `cape` and `crowd` without positions. Its sheet took 17.1 ms (2.3%) over 20 frames, and it cannot build
  the sail.
- Newton 1.9 ran XPBD in a CUDA graph, on a Warp 1.20.1 rebuilt for sm_90. It has no tethers and was unstable
  at full stiffness, so it had the stiffest springs that were found to hold. Its cape took 0.73 ms (0.5%) or
  0.198 ms (5%), and its crowd 8.67 ms (0.5%) or 2.21 ms (5%)."""
