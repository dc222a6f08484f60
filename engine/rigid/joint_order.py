"""The tables by which the kernels solve connected joints directly. They depend on what is joined alone."""

from ctypes import c_int, c_void_p
from typing import NamedTuple

import numpy as np

from treadle.base.hints import Array
from treadle.device.cpu.library import function
from treadle.rigid.joint_layout import BLOCK_PLACE, BLOCK_PRODUCT, JOINT_EDGE, JOINT_NODE

MOST_LOOSE_BODIES, MOST_LOOSE_RATIO = 32, 25


class JointOrder(NamedTuple):
    """As in a JointPlan. `nodes`, `places` and `levels` end with one past their last."""

    nodes: Array
    edges: Array
    ends: Array
    places: Array
    products: Array
    levels: Array
    is_direct: Array


def order_joints(moving_ends: Array) -> JointOrder:
    """`moving_ends` has the slots of the two bodies for each joint slot, with -1 for one that cannot move."""
    slots = np.flatnonzero((moving_ends >= 0).any(axis=1))
    body_slots, numbers = np.unique(np.concatenate([[-1], moving_ends[slots].ravel()]), return_inverse=True)
    ends = (numbers[1:].reshape(-1, 2) - 1).astype(np.int32)
    bodies, sets, levels, first_blocks, places, products = _eliminate(ends, len(body_slots) - 1)

    node_of = np.full(len(bodies) + 1, -1)  # the last is for -1
    node_of[bodies] = np.arange(len(bodies))
    edges = _edges(slots, node_of[ends], sets)
    nodes = np.zeros(len(bodies) + 1, JOINT_NODE)
    nodes["body"][:-1], nodes["set"][:-1], nodes["first_block"] = body_slots[1:][bodies], sets, first_blocks
    owners = np.stack([edges["node_a"], edges["node_b"]], axis=1).ravel()
    by_owner = np.argsort(owners, kind="stable").astype(np.int32)
    nodes["first_end"] = np.searchsorted(owners[by_owner], np.arange(len(nodes)))
    is_direct = np.zeros(len(moving_ends), np.int32)
    is_direct[edges["slot"]] = edges["set"] >= 0
    places, products = places.view(BLOCK_PLACE), products.view(BLOCK_PRODUCT)
    return JointOrder(nodes, edges, by_owner, places, products, levels, is_direct)


def loose_joints(moving_ends: Array, swings: Array, motors: Array, masses: Array) -> Array:
    """The slots of those in sets like a ragdoll's, which iterating holds well in far less time.

    Such a set has few bodies of like masses, hangs from nothing, and has a joint that `swings` within limits.
    It has no `motors`, since iterating cannot settle a chain of strong ones.
    """
    order = order_joints(moving_ends)
    nodes, edges = order.nodes[: order.levels[-1]], order.edges[order.edges["set"] >= 0]
    count, own = nodes["set"].max(initial=-1) + 1, masses[nodes["body"]]
    lightest, heaviest = np.full(count, np.inf), np.zeros(count)
    np.minimum.at(lightest, nodes["set"], own)
    np.maximum.at(heaviest, nodes["set"], own)
    is_loose = (np.bincount(nodes["set"], minlength=count) <= MOST_LOOSE_BODIES) & (
        heaviest <= MOST_LOOSE_RATIO * lightest
    )
    is_loose &= np.bincount(edges["set"], swings[edges["slot"]], count) > 0
    is_loose &= np.bincount(edges["set"], motors[edges["slot"]], count) == 0
    is_loose &= np.bincount(edges["set"], np.minimum(edges["node_a"], edges["node_b"]) < 0, count) == 0
    return np.asarray(edges["slot"][is_loose[edges["set"]]])


def _edges(slots: Array, end_nodes: Array, sets: Array) -> Array:
    edges = np.zeros(len(slots), JOINT_EDGE)
    edges["slot"], edges["set"] = slots, sets[end_nodes.max(axis=1)]
    edges["node_a"], edges["node_b"] = end_nodes.T
    return edges[np.argsort(edges["set"] < 0, kind="stable")]


def _eliminate(ends: Array, bodies: int) -> list[Array]:
    sizes = np.zeros(6, np.int64)
    eliminate = function("order_joints", c_void_p, c_void_p, c_int, c_int, c_void_p)
    order = eliminate(ends.ctypes.data, len(ends), bodies, sizes.ctypes.data)
    if not order:
        raise MemoryError("out of memory while ordering the joints")
    tables = np.empty(sizes.sum() // 4, np.int32)
    function("take_joint_order", None, c_void_p, c_void_p)(order, tables.ctypes.data)
    return np.split(tables, np.cumsum(sizes[:-1]) // 4)
