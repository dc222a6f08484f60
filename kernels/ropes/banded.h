// A direct solve of a symmetric system of 6 by 6 blocks, each of which is coupled to its two neighbours.
//
// The system must be quasi-definite, so that no order of elimination needs pivoting. One thread eliminates
// the blocks in turn. Cyclic reduction takes every other one at once, which a team can share.
#pragma once

#include "core/real.h"

namespace treadle::ropes {

constexpr int kBlock = 6;
constexpr int kMostInTurn = 256;  // beyond it, rounding matters: in cyclic reduction it grows more slowly

template <class Number>
using Square = Number[kBlock][kBlock];

TREADLE_INLINE constexpr int lower_index(int row, int column) { return row * (row + 1) / 2 + column; }

template <class Number>
struct Block {
    Number own[lower_index(kBlock, 0)];  // the lower triangle; then L of L D L', with 1 / D on its diagonal
    Square<Number> after, before;        // its rows by a neighbour's columns; then with L divided out
    Number value[kBlock];                // the right-hand side; then the solution
};

// One block's factors, in registers.
template <class Number>
struct Factors {
    Number entries[lower_index(kBlock, 0)];

    TREADLE_INLINE explicit Factors(const Block<Number>& block) {
        TREADLE_UNROLL_WHOLE
        for (int entry = 0; entry < lower_index(kBlock, 0); ++entry) entries[entry] = block.own[entry];
    }

    TREADLE_INLINE Number at(int row, int column) const { return entries[lower_index(row, column)]; }

    TREADLE_INLINE void factor(Block<Number>& block) {
        TREADLE_UNROLL
        for (int pivot = 0; pivot < kBlock; ++pivot) {
            const Number inverse = Number(1) / at(pivot, pivot);
            TREADLE_UNROLL
            for (int row = kBlock - 1; row > pivot; --row) {
                const Number share = at(row, pivot) * inverse;
                TREADLE_UNROLL
                for (int column = pivot + 1; column <= row; ++column)
                    entries[lower_index(row, column)] =
                        multiply_add(-share, at(column, pivot), at(row, column));
                block.own[lower_index(row, pivot)] = entries[lower_index(row, pivot)] = share;
            }
            block.own[lower_index(pivot, pivot)] = entries[lower_index(pivot, pivot)] = inverse;
        }
    }

    // Divides L out of the matrix whose entries are given(row, column).
    template <class Given>
    TREADLE_INLINE void divide(Given given, Square<Number>& result, Square<Number>& kept) const {
        TREADLE_UNROLL
        for (int row = 0; row < kBlock; ++row) {
            TREADLE_UNROLL
            for (int column = 0; column < kBlock; ++column) result[row][column] = given(row, column);
            TREADLE_UNROLL
            for (int earlier = 0; earlier < row; ++earlier) {
                TREADLE_UNROLL
                for (int column = 0; column < kBlock; ++column)
                    result[row][column] =
                        multiply_add(-at(row, earlier), result[earlier][column], result[row][column]);
            }
            TREADLE_UNROLL
            for (int column = 0; column < kBlock; ++column) kept[row][column] = result[row][column];
        }
    }

    // Calls take(row, column, entry) for -first' D^-1 second: all of it, or its lower triangle.
    template <bool kIsLower, class Take>
    TREADLE_INLINE void complement(const Square<Number>& first, const Square<Number>& second,
                                   Take take) const {
        TREADLE_UNROLL
        for (int row = 0; row < kBlock; ++row) {
            Number sums[kBlock] = {};
            TREADLE_UNROLL
            for (int inner = 0; inner < kBlock; ++inner) {
                const Number share = -first[inner][row] * at(inner, inner);
                TREADLE_UNROLL
                for (int column = 0; column < (kIsLower ? row + 1 : kBlock); ++column)
                    sums[column] = multiply_add(share, second[inner][column], sums[column]);
            }
            TREADLE_UNROLL
            for (int column = 0; column < (kIsLower ? row + 1 : kBlock); ++column)
                take(row, column, sums[column]);
        }
    }

    TREADLE_INLINE void reduce(const Square<Number>& coupling, Block<Number>& neighbour) const {
        complement<true>(coupling, coupling, [&](int row, int column, Number entry) TREADLE_INLINE_LAMBDA {
            neighbour.own[lower_index(row, column)] += entry;
        });
    }
};

// Factors a block, and takes it out from between its neighbours, but for the later one's own entries.
template <class Number>
TREADLE_INLINE void eliminate(Block<Number>& block, Block<Number>* earlier) {
    Factors<Number> factors(block);
    factors.factor(block);
    Square<Number> after, before;
    factors.divide([&](int row, int column) TREADLE_INLINE_LAMBDA { return block.after[row][column]; }, after,
                   block.after);
    if (!earlier) return;
    factors.divide([&](int row, int column) TREADLE_INLINE_LAMBDA { return earlier->after[column][row]; },
                   before, block.before);
    factors.reduce(before, *earlier);
    factors.template complement<false>(before, after,
                                       [&](int row, int column, Number entry)
                                           TREADLE_INLINE_LAMBDA { earlier->after[row][column] = entry; });
}

template <class Number>
TREADLE_INLINE void reduce_later(const Block<Number>& block, Block<Number>& later) {
    Square<Number> after;
    TREADLE_UNROLL
    for (int row = 0; row < kBlock; ++row) {
        TREADLE_UNROLL
        for (int column = 0; column < kBlock; ++column) after[row][column] = block.after[row][column];
    }
    Factors<Number>(block).reduce(after, later);
}

// A block's values, in registers.
template <class Number>
struct Values {
    Number at[kBlock];

    TREADLE_INLINE explicit Values(const Block<Number>& block) {
        TREADLE_UNROLL
        for (int row = 0; row < kBlock; ++row) at[row] = block.value[row];
    }

    TREADLE_INLINE void store(Block<Number>& block) const {
        TREADLE_UNROLL
        for (int row = 0; row < kBlock; ++row) block.value[row] = at[row];
    }
};

// Divides L and D out of the right-hand side.
template <class Number>
TREADLE_INLINE void substitute_forwards(Block<Number>& block) {
    Values<Number> values(block);
    TREADLE_UNROLL
    for (int row = 0; row < kBlock; ++row) {
        TREADLE_UNROLL
        for (int column = 0; column < row; ++column)
            values.at[row] =
                multiply_add(-block.own[lower_index(row, column)], values.at[column], values.at[row]);
    }
    TREADLE_UNROLL
    for (int row = 0; row < kBlock; ++row)
        block.value[row] = values.at[row] * block.own[lower_index(row, row)];
}

template <class Number>
TREADLE_INLINE void pass_on(const Block<Number>& block, const Square<Number>& coupling,
                            Block<Number>& neighbour) {
    Values<Number> values(neighbour);
    TREADLE_UNROLL
    for (int row = 0; row < kBlock; ++row) {
        TREADLE_UNROLL
        for (int column = 0; column < kBlock; ++column)
            values.at[column] = multiply_add(-block.value[row], coupling[row][column], values.at[column]);
    }
    values.store(neighbour);
}

template <class Number>
TREADLE_INLINE void substitute_backwards(Block<Number>& block, const Block<Number>* earlier,
                                         const Block<Number>* later) {
    Values<Number> values(block);
    const auto take = [&](const Square<Number>& coupling, const Values<Number>& known) TREADLE_INLINE_LAMBDA {
        TREADLE_UNROLL
        for (int row = 0; row < kBlock; ++row) {
            Number sum = 0;
            TREADLE_UNROLL
            for (int column = 0; column < kBlock; ++column)
                sum = multiply_add(coupling[row][column], known.at[column], sum);
            values.at[row] = multiply_add(-sum, block.own[lower_index(row, row)], values.at[row]);
        }
    };
    if (earlier) take(block.before, Values<Number>(*earlier));
    if (later) take(block.after, Values<Number>(*later));
    TREADLE_UNROLL
    for (int row = kBlock - 1; row > 0; --row) {
        TREADLE_UNROLL
        for (int column = 0; column < row; ++column)
            values.at[column] =
                multiply_add(-block.own[lower_index(row, column)], values.at[row], values.at[column]);
    }
    values.store(block);
}

// The blocks are the member `block` of `count` nodes. All of the team calls each method, after a barrier.
template <class Node>
struct Banded {
    Node* nodes;
    int count;

    template <class Team>
    TREADLE_INLINE void factor(Team& team) const {
        reduce(
            team, [](auto& block, auto* earlier) TREADLE_INLINE_LAMBDA { eliminate(block, earlier); },
            [](auto& block, auto& later) TREADLE_INLINE_LAMBDA { reduce_later(block, later); });
    }

    template <class Team>
    TREADLE_INLINE void solve(Team& team) const {
        reduce(
            team,
            [](auto& block, auto* earlier) TREADLE_INLINE_LAMBDA {
                substitute_forwards(block);
                if (earlier) pass_on(block, block.before, *earlier);
            },
            [](auto& block, auto& later) TREADLE_INLINE_LAMBDA { pass_on(block, block.after, later); });
        if (is_in_turn()) {
            for (int index = count - 1; index >= 0 && team.leads(); --index)
                substitute_backwards(nodes[index].block, find(-1), find(index + 1));
            return team.sync();
        }
        int widest = 1;
        while (2 * widest <= count) widest *= 2;
        TREADLE_ROLLED
        for (int stride = widest; stride > 0; stride /= 2) {
            for_level(team, stride, [&](int index) TREADLE_INLINE_LAMBDA {
                substitute_backwards(nodes[index].block, find(index - stride), find(index + stride));
            });
        }
    }

  private:
    TREADLE_INLINE bool is_in_turn() const { return !TREADLE_ON_GPU && count <= kMostInTurn; }

    TREADLE_INLINE auto* find(int index) const {
        return index >= 0 && index < count ? &nodes[index].block : nullptr;
    }

    template <class Team, class Visit>
    TREADLE_INLINE void for_level(Team& team, int stride, Visit visit) const {
        team.for_each_single((count + stride) / (2 * stride),
                             [&](int place) TREADLE_INLINE_LAMBDA { visit(stride * (2 * place + 1) - 1); });
        team.sync();
    }

    // Two blocks write to the one between them, so a barrier parts their turns.
    template <class Team, class First, class Second>
    TREADLE_INLINE void reduce(Team& team, First with_earlier, Second with_later) const {
        if (is_in_turn()) {
            for (int index = 0; index < count && team.leads(); ++index) {
                with_earlier(nodes[index].block, find(-1));
                if (index + 1 < count) with_later(nodes[index].block, nodes[index + 1].block);
            }
            return;
        }
        TREADLE_ROLLED
        for (int stride = 1; stride <= count; stride *= 2) {
            for_level(team, stride, [&](int index) TREADLE_INLINE_LAMBDA {
                with_earlier(nodes[index].block, find(index - stride));
            });
            for_level(team, stride, [&](int index) TREADLE_INLINE_LAMBDA {
                if (index + stride < count) with_later(nodes[index].block, nodes[index + stride].block);
            });
        }
    }
};

}  // namespace treadle::ropes
