// The connected pieces of a mesh.
#include <algorithm>
#include <numeric>

#include "cloth/layout.h"

using treadle::Link;

namespace {

int find_root(int* parents, int index) {
    while (parents[index] != index) index = parents[index] = parents[parents[index]];
    return index;
}

}  // namespace

// For each node, the first node that edges connect it to.
extern "C" int treadle_find_pieces(const Link* edges, int edge_count, int count, int* roots) {
    std::iota(roots, roots + count, 0);
    for (const Link* edge = edges; edge < edges + edge_count; ++edge) {
        const int a = find_root(roots, edge->a), b = find_root(roots, edge->b);
        roots[std::max(a, b)] = std::min(a, b);
    }
    for (int index = 0; index < count; ++index) roots[index] = roots[roots[index]];
    return 1;
}
