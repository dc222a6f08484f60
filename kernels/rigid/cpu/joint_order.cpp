// The order in which the direct solver eliminates jointed bodies, and the blocks that this fills in.
#include <algorithm>
#include <iterator>
#include <memory>
#include <numeric>
#include <vector>

#include "rigid/joint_layout.h"

using namespace treadle;

namespace {

using List = std::vector<int>;

// A set that needs more is left to the colours. A chain needs 3 products a body, and an 8 by 8 net 15.
// Larger nets have so many levels that they would take a GPU most of a frame.
constexpr long long kMostProductsPerBody = 16;
constexpr int kMostLevels = 64;

// Bodies are numbered from 0, and -1 is any that cannot move.
struct Ends {
    int a, b;
};

class Elimination {
  public:
    Elimination(const Ends* joints, int joint_count, int bodies)
        : neighbours(bodies), level_of(bodies, -1), set_of(bodies, -1), blocked_at_(bodies, -1) {
        for (int joint = 0; joint < joint_count; ++joint) {
            const auto [a, b] = joints[joint];
            if (a >= 0 && b >= 0 && a != b) neighbours[a].push_back(b), neighbours[b].push_back(a);
        }
        for (List& list : neighbours) {
            std::sort(list.begin(), list.end());
            list.erase(std::unique(list.begin(), list.end()), list.end());
        }
        std::vector<bool> seen(bodies);
        for (int body = 0; body < bodies; ++body) {
            if (!seen[body]) order_set(connected_to(body, seen));
        }
    }

    std::vector<List> neighbours;  // of a body that is eliminated: those that it had then
    List level_of, set_of;         // -1 for a body that is left to the colours
    int sets = 0, levels = 0;

  private:
    List connected_to(int body, std::vector<bool>& seen) const {
        List members{body};
        seen[body] = true;
        for (size_t next = 0; next < members.size(); ++next) {
            for (const int other : neighbours[members[next]]) {
                if (!seen[other]) seen[other] = true, members.push_back(other);
            }
        }
        return members;
    }

    void order_set(const List& members) {
        List left = members;
        long long budget = kMostProductsPerBody * members.size();
        int level = 0;
        for (; !left.empty() && level < kMostLevels && budget >= 0; ++level)
            budget -= take_level(left, level);
        const bool is_direct = left.empty() && budget >= 0;
        for (const int body : members) {
            if (is_direct) set_of[body] = sets;
            if (!is_direct) level_of[body] = -1;
        }
        if (is_direct) ++sets, levels = std::max(levels, level);
    }

    // Bodies of about the least degree, none a neighbour of another: half a chain. Returns their products.
    long long take_level(List& left, int level) {
        const auto degree = [&](int body) { return static_cast<long long>(neighbours[body].size()); };
        std::stable_sort(left.begin(), left.end(), [&](int a, int b) { return degree(a) < degree(b); });
        const long long least = degree(left.front()), most = std::max(2LL, least + least / 2);
        if (least > kMostLevels) return kMostProductsPerBody << 32;  // no clique that large would finish
        List taken, rest;
        long long products = 0;
        for (const int body : left) {
            const bool is_free = degree(body) <= most && blocked_at_[body] != level;
            (is_free ? taken : rest).push_back(body);
            if (!is_free) continue;
            level_of[body] = level, products += degree(body) * (degree(body) + 1) / 2;
            for (const int other : neighbours[body]) blocked_at_[other] = level;
        }
        fill_in(taken, rest, level);
        left.swap(rest);
        return products;
    }

    // The neighbours of an eliminated body become each other's.
    void fill_in(const List& taken, const List& rest, int level) {
        for (const int body : taken) {
            for (const int other : neighbours[body])
                neighbours[other].insert(neighbours[other].end(), neighbours[body].begin(),
                                         neighbours[body].end());
        }
        for (const int body : rest) {
            if (blocked_at_[body] != level) continue;
            List& list = neighbours[body];
            const auto is_gone = [&](int other) { return other == body || level_of[other] >= 0; };
            list.erase(std::remove_if(list.begin(), list.end(), is_gone), list.end());
            std::sort(list.begin(), list.end());
            list.erase(std::unique(list.begin(), list.end()), list.end());
        }
    }

    List blocked_at_;
};

// The tables of a JointPlan that follow from the order. Nodes are bodies by level, and then the rest.
struct Order {
    List bodies, sets, levels, first_blocks;
    std::vector<BlockPlace> places;
    std::vector<BlockProduct> products;

    explicit Order(const Elimination& found) : bodies(found.level_of.size()), levels(found.levels + 2) {
        const auto rank = [&](int body) {
            return found.level_of[body] < 0 ? found.levels : found.level_of[body];
        };
        const int count = bodies.size();
        for (int body = 0; body < count; ++body) ++levels[rank(body) + 1];
        std::partial_sum(levels.begin(), levels.end(), levels.begin());
        List next = levels, node_of(count);
        for (int body = 0; body < count; ++body) bodies[node_of[body] = next[rank(body)]++] = body;
        levels.pop_back();
        for (int node = 0; node < count; ++node) {
            sets.push_back(found.set_of[bodies[node]]), first_blocks.push_back(places.size());
            if (sets.back() >= 0) add_column(node, found.neighbours[bodies[node]], node_of);
        }
        first_blocks.push_back(places.size());
        list_products();
    }

    void add_column(int node, const List& neighbours, const List& node_of) {
        places.push_back({node, node, 0});
        for (const int other : neighbours) places.push_back({node_of[other], node, 0});
        std::sort(places.begin() + first_blocks[node], places.end(),
                  [](const BlockPlace& a, const BlockPlace& b) { return a.row < b.row; });
    }

    // Calls visit(block, product) for each, in the order of the nodes.
    template <class Visit>
    void for_each_product(Visit visit) const {
        for (int node = 0; node < levels.back(); ++node) {
            const int pivot = first_blocks[node], end = first_blocks[node + 1];
            for (int right = pivot + 1; right < end; ++right) {
                int block = first_blocks[places[right].row];
                for (int left = right; left < end; ++left) {
                    while (places[block].row != places[left].row) ++block;
                    visit(block, BlockProduct{left, right, pivot, node});
                }
            }
        }
    }

    void list_products() {
        places.push_back({-1, -1, 0});
        List next(places.size());
        for_each_product([&](int block, BlockProduct) { ++next[block + 1]; });
        std::partial_sum(next.begin(), next.end(), next.begin());
        for (size_t block = 0; block < places.size(); ++block) places[block].first_product = next[block];
        products.resize(next.back());
        for_each_product([&](int block, BlockProduct product) { products[next[block]++] = product; });
    }

    template <class Visit>
    void for_each_table(Visit visit) const {
        visit(bodies), visit(sets), visit(levels), visit(first_blocks), visit(places), visit(products);
    }
};

}  // namespace

// Writes the bytes of each of the six tables to `sizes`. Returns null if it runs out of memory.
extern "C" void* treadle_order_joints(const Ends* joints, int joint_count, int bodies, long long* sizes) try {
    auto order = std::make_unique<Order>(Elimination(joints, joint_count, bodies));
    order->for_each_table([&](const auto& table) { *sizes++ = table.size() * sizeof(table[0]); });
    return order.release();
} catch (const std::bad_alloc&) {
    return nullptr;
}

// Writes the tables one after another, and frees the order.
extern "C" void treadle_take_joint_order(void* given, char* to) {
    const std::unique_ptr<Order> order(static_cast<Order*>(given));
    order->for_each_table([&](const auto& table) {
        to = std::copy_n(reinterpret_cast<const char*>(table.data()), table.size() * sizeof(table[0]), to);
    });
}
