// Finds the vertices that coincide. The entry point returns zero if it runs out of memory.
#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace {

using Point = std::array<double, 3>;
using Cell = std::array<int, 3>;

double distance_squared(const Point& a, const Point& b) {
    const double x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
    return x * x + y * y + z * z;
}

// Finds earlier points within a tolerance. Cells are much wider than that, so most searches look in one.
class PointTable {
  public:
    PointTable(const Point* points, int count, double tolerance)
        : points_(points), tolerance_(tolerance), heads_(2 * size_t(count) + 1, -1), next_(count) {}

    void insert(int index) {
        int& head = heads_[bucket(cell_of(points_[index], 0.0))];
        next_[index] = head;
        head = index;
    }

    // The first point in the table that is near this one, or else this one.
    int find_twin(int index) const {
        const Cell low = cell_of(points_[index], -tolerance_), high = cell_of(points_[index], tolerance_);
        int twin = index;
        for (int x = low[0]; x <= high[0]; ++x) {
            for (int y = low[1]; y <= high[1]; ++y) {
                for (int z = low[2]; z <= high[2]; ++z) twin = std::min(twin, find_in({x, y, z}, index));
            }
        }
        return twin;
    }

  private:
    int find_in(const Cell& cell, int index) const {
        int twin = index;
        for (int other = heads_[bucket(cell)]; other >= 0; other = next_[other]) {
            if (distance_squared(points_[other], points_[index]) <= tolerance_ * tolerance_) twin = other;
        }
        return twin;
    }

    Cell cell_of(const Point& point, double shift) const {
        Cell cell;
        for (int axis = 0; axis < 3; ++axis) {
            cell[axis] = std::lround((point[axis] - points_[0][axis] + shift) / (16 * tolerance_));
        }
        return cell;
    }

    size_t bucket(const Cell& cell) const {
        unsigned long long hash = 0;
        for (const int coordinate : cell)
            hash = (hash ^ (hash >> 29) ^ unsigned(coordinate)) * 0x9e3779b97f4a7c15;
        return (hash >> 16) % heads_.size();
    }

    const Point* points_;
    double tolerance_;
    std::vector<int> heads_, next_;
};

}  // namespace

// For each point, the first one that it coincides with. The tolerance is positive.
extern "C" int treadle_find_twins(const Point* points, int count, double tolerance, int* twins) try {
    PointTable table(points, count, tolerance);
    for (int index = 0; index < count; ++index) {
        twins[index] = table.find_twin(index);
        if (twins[index] == index) table.insert(index);
    }
    return 1;
} catch (const std::bad_alloc&) {
    return 0;
}
