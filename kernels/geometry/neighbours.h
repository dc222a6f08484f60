// Finding the pairs of points that are within a distance, in time and memory linear in their number.
//
// Each device has a Neighbours<Team>(team, points, hash). The whole team calls:
//   fill(index_at, takes_part, crowd_size, turn)
//       Sorts the points index_at(0), index_at(1)... that take part, and ends with a barrier. In a bucket of
//       more than crowd_size(index) points, only about so many stay, and each `turn` picks others.
//   for_each_pair(ignored, visit)
//       Calls visit(pairs), with each pair once. ignored(index) gives an Ignored.
//
// If index_at(index) is index, some points can then search again, after the points have moved a little:
//   move(index, point), add_to_list(list, index)
//       One thread calls them. `list` is one of the hash's counters, and there is room for one at a time.
//   for_each_listed(list, visit)
//       The whole team calls it. Calls visit(pairs), with all the pairs of each point in the list.
//
// `pairs.for_each(body)` calls body(lanes, own_of, other_of, count), which give each lane's two points. Lanes
// from `count` on repeat some pair. With `kHasOneOwner`, all have the same own point.
#pragma once

#ifdef __CUDACC__
#include "geometry/cuda/neighbours.cuh"
#else
#include "geometry/cpu/neighbours.h"
#endif
