"""Compares shape casts and rays with rapier3d's on seeded cases, and prints how far they differ.

Where they disagree, a search in float64 that knows only the shapes' farthest points says who is right.
It fails if that is not Treadle.
"""

import argparse
import sys
from collections import Counter

import numpy as np
import rapier3d as rapier
from scipy.optimize import nnls
from scipy.spatial.transform import Rotation

from treadle import Box, Capsule, Compound, ConvexHull, Cylinder, HeightField, Sphere, TriangleMesh, World

SOLIDS = ("sphere", "capsule", "cylinder", "box", "hull", "compound")
TARGETS = (*SOLIDS, "mesh", "height field")
CASES_EACH = 10  # of one pair of shapes
REACH, START = 20.0, 6.0  # m. No shape is as large as half of START, so no cast starts in contact
TOLERANCE = 1e-3  # m


def turn(random):
    return Rotation.from_quat(random.normal(size=4))


def some_shape(kind, random):
    sizes = random.uniform(0.1, 0.8, 3)
    match kind:
        case "sphere":
            return Sphere(sizes[0])
        case "capsule":
            return Capsule(*sizes[:2])
        case "cylinder":
            return Cylinder(*sizes[:2])
        case "box":
            return Box(sizes)
        case "hull":
            return ConvexHull(random.uniform(-1, 1, (16, 3)) * sizes)
        case "compound":
            return Compound(
                (some_shape(each, random), random.uniform(-0.5, 0.5, 3), turn(random).as_quat())
                for each in random.choice(SOLIDS[:-1], 3)
            )
    field = HeightField(random.uniform(-0.3, 0.3, (6, 7)), 0.5)
    return TriangleMesh(field.vertices, field.triangles) if kind == "mesh" else field


def pose(position, rotation):
    x, y, z, w = rotation
    return rapier.Isometry3(tuple(position), rapier.Rotation3.from_quaternion(w, x, y, z))


def in_rapier(shape):
    make = rapier.SharedShape
    match shape:
        case Sphere():
            return make.ball(shape.radius)
        case Capsule():
            return make.capsule_y(shape.half_height, shape.radius)
        case Cylinder():
            return make.cylinder(shape.half_height, shape.radius)
        case Box():
            return make.cuboid(*shape.half_extents)
        case ConvexHull():
            return make.convex_hull(shape.vertices.astype(np.float32))
        case Compound():
            return make.compound([(pose(*place), in_rapier(child)) for child, *place in shape.children])
        case HeightField():
            depth, width = np.subtract(shape.heights.shape, 1) * shape.spacing[::-1]
            return make.heightfield(shape.heights.copy(), (width, 1, depth))
    return make.trimesh(shape.vertices.astype(np.float32), shape.triangles.astype(np.uint32))


def rapier_distances(target, place, shape, origins, directions, rotations):
    world = rapier.PhysicsWorld()
    world.add_collider(rapier.Collider.new(in_rapier(target)).position(pose(*place)))
    world.update_query_pipeline()
    queries, options = world.query_pipeline, rapier.ShapeCastOptions(REACH)
    for origin, direction, rotation in zip(origins, directions, rotations, strict=True):
        if shape is None:
            hit = queries.cast_ray_and_get_normal(rapier.Ray(tuple(origin), tuple(direction)), REACH, True)
        else:
            hit = queries.cast_shape(pose(origin, rotation), tuple(direction), in_rapier(shape), options)
        yield hit[1].time_of_impact if hit else np.inf


def convex_parts(shape, position, rotation):
    """For each, a function that gives its farthest point along a unit vector. None is a point."""
    matrix = Rotation.from_quat(rotation).as_matrix()

    def part(corners, radius=0.0, rim=0.0):
        def farthest(along):
            along = along @ matrix
            flat = along * (1, 0, 1)
            rounding = radius * along + rim * flat / max(np.linalg.norm(flat), 1e-300)
            return matrix @ (corners[(corners @ along).argmax()] + rounding) + position

        return farthest

    match shape:
        case None | Sphere():
            return [part(np.zeros((1, 3)), shape.radius if shape else 0)]
        case Capsule() | Cylinder():
            ends = np.outer((-1, 1), (0, shape.half_height, 0))
            return [part(ends, shape.radius) if isinstance(shape, Capsule) else part(ends, rim=shape.radius)]
        case Box() | ConvexHull():
            return [part(shape.vertices)]
        case Compound():
            return [
                each
                for child, at, own in shape.children
                for each in convex_parts(
                    child,
                    matrix @ at + position,
                    (Rotation.from_quat(rotation) * Rotation.from_quat(own)).as_quat(),
                )
            ]
    return [part(corners) for corners in shape.vertices[shape.triangles]]


def first_touch(fixed, moving, direction):
    """A ray against the two parts' Minkowski difference, after van den Bergen (2004)."""
    distance, away, points = 0.0, -direction, np.zeros((0, 3))
    for _ in range(1000):
        point = fixed(away) - moving(-away)
        if (gap := away @ (distance * direction - point)) > 0:
            distance += gap / max(-away @ direction, 1e-300)
            if distance > REACH:
                return np.inf
        points = np.vstack([points, point])
        arms = distance * direction - points
        weights, _ = nnls(np.vstack([arms.T, np.ones(len(arms))]), np.array([0.0, 0, 0, 1]))
        nearest, points = weights @ arms / weights.sum(), points[weights > 0]
        if (size := np.linalg.norm(nearest)) < 1e-6:
            return distance
        away = nearest / size
    raise RuntimeError("the reference has not converged")


def reference(target, place, shape, origin, direction, rotation):
    moving = convex_parts(shape, origin, rotation)
    return min(first_touch(a, b, direction) for a in convex_parts(target, *place) for b in moving)


def difference(a, b):
    return 0.0 if a == b else abs(a - b)


def compare(name, movers, cases, device, seed):
    """Prints the figures, and returns how often Treadle was wrong."""
    random, differences, wrong, worst = np.random.default_rng(seed), [], Counter(), Counter()
    hit_count = 0
    with World(device) as world:
        for number in range(cases // CASES_EACH):
            mover, kind = movers[number // len(TARGETS) % len(movers)], TARGETS[number % len(TARGETS)]
            shape, target = mover and some_shape(mover, random), some_shape(kind, random)
            place = random.uniform(-10, 10, 3), turn(random).as_quat()
            arms = random.normal(size=(CASES_EACH, 3))
            arms *= START / np.linalg.norm(arms, axis=1, keepdims=True)
            directions = random.normal(size=arms.shape) * (0.6 if shape else 0.3) - arms
            directions /= np.linalg.norm(directions, axis=1, keepdims=True)
            origins, rotations = place[0] + arms, [turn(random).as_quat() for _ in arms]
            body = world.add_body(target, place[0], rotation=place[1], kind="static")
            if shape:
                hits = world.cast_shapes(shape, origins, directions, REACH, rotations=rotations)
            else:
                hits = world.cast_rays(origins, directions, REACH)
            world.remove(body)
            hit_count += (hits["body"] >= 0).sum()
            theirs = rapier_distances(target, place, shape, origins, directions, rotations)
            for ours, other, *cast in zip(
                hits["distance"], theirs, origins, directions, rotations, strict=True
            ):
                differences.append(difference(ours, other))
                if differences[-1] <= TOLERANCE:
                    continue
                exact = reference(target, place, shape, *cast)
                for engine, distance in ("Treadle", ours), ("rapier3d", other):
                    wrong[engine] += difference(distance, exact) > TOLERANCE
                    worst[engine] = max(worst[engine], difference(distance, exact))
                if difference(ours, exact) > TOLERANCE:
                    print(f"  {number}, {mover} at {kind}: {ours:g}, rapier3d {other:g}, exact {exact:g}")
    differences = 1000 * np.array(differences)
    agreed = differences <= 1000 * TOLERANCE
    print(f"{name}: {len(differences):,} cases, {hit_count:,} hits, {agreed.sum():,} agree within 1 mm")
    print(f"  99% differ by at most {np.quantile(differences, 0.99, method='higher'):.3f} mm")
    for engine, error in worst.items():
        print(
            f"  of the others, {engine} is wrong in {wrong[engine]}, and off by at most {1000 * error:.3f} mm"
        )
    return wrong["Treadle"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default="cpu")
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    kinds = ("rays", [None]), ("shape casts", SOLIDS)
    return bool(sum(compare(*kind, given.cases, given.device, given.seed) for kind in kinds))


if __name__ == "__main__":
    sys.exit(main())
