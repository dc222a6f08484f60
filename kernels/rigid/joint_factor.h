// The system (M + J^T K J) dv = J^T r of the bodies that joints connect, a block or a node at a time.
// Each writes only what is its own, and sums in the order of the plan.
#pragma once

#include "rigid/joint_impulses.h"

namespace treadle {

TREADLE_INLINE void put_masses(const RigidStep& step, int node, FactorBlock& block) {
    NodeState& state = step.joint_plan.states[node];
    const SolverBody<float> body = load_solver_body(rows_of(step, step.joint_plan.nodes[node].body));
    const Symmetric<float> inverse_mass = body.inverse_mass_matrix();
    const Six mass = inverted(inverse_mass), inertia = inverted(body.inverse_inertia);
    put_symmetric(block, 0, mass), put_symmetric(block, 3, inertia);
    copy_six(state.mass, mass.at), copy_six(state.inertia, inertia.at);
    state.inverse_mass[0] = inverse_mass.diagonal, state.inverse_mass[1] = inverse_mass.off;
}

// The block of the matrix itself. Those of a body that does not move are zero, which leaves it out.
TREADLE_OUTLINE_ON_GPU void assemble_block(const RigidStep& step, int index) {
    const JointPlan& plan = step.joint_plan;
    const BlockPlace place = plan.places[index];
    const bool is_pivot = place.row == place.column;
    FactorBlock block{};
    if (is_pivot) put_masses(step, place.row, block);
    const bool is_used =
        is_movable(step, plan.nodes[place.row].body) && is_movable(step, plan.nodes[place.column].body);
    for_each_end(plan, place.column, [&](int edge, bool is_b) TREADLE_INLINE_LAMBDA {
        if (!is_used) return;
        if (!is_pivot && place.row != (is_b ? plan.edges[edge].node_a : plan.edges[edge].node_b)) return;
        for (int entry = 0, count = plan.rows[edge].count; entry < count; ++entry) {
            const JointRow& row = plan.rows[edge].rows[entry];
            if (row.clamped || row.stiffness == 0.0) continue;
            add_outer(block, jacobian_of(row, is_b == is_pivot).at, jacobian_of(row, is_b).at, row.stiffness);
        }
    });
    plan.blocks[index] = block;
}

// Once the earlier levels are finished. A pivot is finished by this, and any other block by `finish_block`.
TREADLE_OUTLINE_ON_GPU void reduce_block(const JointPlan& plan, int index) {
    const BlockPlace place = plan.places[index];
    const bool is_pivot = place.row == place.column;
    const int last = plan.places[index + 1].first_product;
    if (!is_pivot && place.first_product == last) return;
    FactorBlock block = plan.blocks[index];
    for (int entry = place.first_product; entry < last; ++entry) {
        const BlockProduct product = plan.products[entry];
        const FactorBlock &left = plan.blocks[product.left], &right = plan.blocks[product.right],
                          &pivot = plan.blocks[product.pivot];
        for (int k = 0; k < 6; ++k)
            add_outer(block, six(left.columns[k]).at, six(right.columns[k]).at, -pivot.columns[k][k]);
    }
    if (is_pivot) factor_pivot(block);
    plan.blocks[index] = block;
}

TREADLE_OUTLINE_ON_GPU void finish_block(const JointPlan& plan, int index) {
    const BlockPlace place = plan.places[index];
    if (place.row == place.column) return;
    FactorBlock block = plan.blocks[index];
    divide_by_pivot(block, plan.blocks[plan.nodes[place.column].first_block]);
    plan.blocks[index] = block;
}

// After the earlier levels.
TREADLE_OUTLINE_ON_GPU void solve_forward(const JointPlan& plan, int node) {
    const int pivot = plan.nodes[node].first_block;
    Six sum{};
    for_each_end(plan, node, [&](int edge, bool is_b) TREADLE_INLINE_LAMBDA {
        add_six(sum.at, plan.rows[edge].lacking[is_b], 1.0);
    });
    for (int entry = plan.places[pivot].first_product, last = plan.places[pivot + 1].first_product;
         entry < last; ++entry) {
        const BlockProduct product = plan.products[entry];
        TREADLE_UNROLL for (int k = 0; k < 6; ++k)
            add_six(sum.at, plan.blocks[product.left].columns[k], -plan.states[product.node].change[k]);
    }
    substitute_forward(sum, plan.blocks[pivot]);
    copy_six(plan.states[node].change, sum.at);
}

// After the later levels. It applies the impulse to the body.
TREADLE_OUTLINE_ON_GPU void solve_back(const RigidStep& step, int node) {
    const JointPlan& plan = step.joint_plan;
    const int first = plan.nodes[node].first_block;
    const FactorBlock& pivot = plan.blocks[first];
    NodeState& state = plan.states[node];
    Six change = six(state.change);
    for (int index = first + 1, last = plan.nodes[node + 1].first_block; index < last; ++index) {
        const Six later = six(plan.states[plan.places[index].row].change);
        TREADLE_UNROLL for (int k = 0; k < 6; ++k) change.at[k] -=
            pivot.columns[k][k] * dot_six(plan.blocks[index].columns[k], later.at);
    }
    substitute_back(change, pivot);
    copy_six(state.change, change.at);

    Row* rows = rows_of(step, plan.nodes[node].body);
    SolverBody<float> body = load_solver_body(rows);
    body.apply_impulse(symmetric_times(state.mass, change.at), symmetric_times(state.inertia, change.at + 3));
    store_solver_body(rows, body);
    state.velocity = body.velocity, state.spin = body.spin;
}

}  // namespace treadle
