// Arithmetic on the 6 by 6 blocks of an LDL^T factor. It is in double precision, since a body's mass is added
// to stiffnesses that are up to 10^12 times as large, and has to be there when they have cancelled.
#pragma once

#include "core/matrices.h"
#include "rigid/joint_layout.h"

namespace treadle {

// A linear part and then an angular one.
struct Six {
    double at[6];
};

TREADLE_INLINE Six six(Vec3<float> linear, Vec3<float> angular) {
    return {{linear.x, linear.y, linear.z, angular.x, angular.y, angular.z}};
}

TREADLE_INLINE Six six(const double* a) { return {{a[0], a[1], a[2], a[3], a[4], a[5]}}; }

TREADLE_INLINE void copy_six(double* to, const double* from) {
    TREADLE_UNROLL for (int i = 0; i < 6; ++i) to[i] = from[i];
}

TREADLE_INLINE void add_six(double* sum, const double* term, double scale) {
    TREADLE_UNROLL for (int i = 0; i < 6; ++i) sum[i] += term[i] * scale;
}

TREADLE_INLINE double dot_six(const double* a, const double* b) {
    return ((a[0] * b[0] + a[2] * b[2]) + a[4] * b[4]) + ((a[1] * b[1] + a[3] * b[3]) + a[5] * b[5]);
}

// The inverse's diagonal, and then the rest as in a Symmetric.
TREADLE_INLINE Six inverted(const Symmetric<float>& m) {
    const double xx = m.diagonal.x, yy = m.diagonal.y, zz = m.diagonal.z, yz = m.off.x, xz = m.off.y,
                 xy = m.off.z;
    const Six cofactors{{yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy, xz * xy - xx * yz,
                         yz * xy - yy * xz, yz * xz - zz * xy}};
    const double determinant = xx * cofactors.at[0] + xy * cofactors.at[5] + xz * cofactors.at[4];
    Six inverse{};
    add_six(inverse.at, cofactors.at, determinant > 0.0 ? 1.0 / determinant : 0.0);
    return inverse;
}

TREADLE_INLINE Vec3<float> symmetric_times(const double* m, const double* v) {
    return {float(m[0] * v[0] + m[5] * v[1] + m[4] * v[2]), float(m[5] * v[0] + m[1] * v[1] + m[3] * v[2]),
            float(m[4] * v[0] + m[3] * v[1] + m[2] * v[2])};
}

// On the diagonal, from row and column `first`.
TREADLE_INLINE void put_symmetric(FactorBlock& block, int first, const Six& m) {
    TREADLE_UNROLL for (int i = 0; i < 3; ++i) {
        const int j = first + (i + 1) % 3, k = first + (i + 2) % 3;
        block.columns[first + i][first + i] = m.at[i];
        block.columns[j][k] = block.columns[k][j] = m.at[3 + i];
    }
}

// Adds left * scale * right^T.
TREADLE_INLINE void add_outer(FactorBlock& block, const double* left, const double* right, double scale) {
    TREADLE_UNROLL for (int j = 0; j < 6; ++j) add_six(block.columns[j], left, right[j] * scale);
}

// Leaves L below the diagonal, and the inverse of D on it. A direction that rounding has lost does not move.
TREADLE_INLINE void factor_pivot(FactorBlock& block) {
    auto& columns = block.columns;
    TREADLE_UNROLL for (int j = 0; j < 6; ++j) {
        const double inverse = columns[j][j] = columns[j][j] > 0.0 ? 1.0 / columns[j][j] : 0.0;
        TREADLE_UNROLL for (int k = j + 1; k < 6; ++k) {
            const double share = columns[j][k] * inverse;
            TREADLE_UNROLL for (int i = k; i < 6; ++i) columns[k][i] -= columns[j][i] * share;
            columns[j][k] = share;
        }
    }
}

// Multiplies a block below the pivot by L^-T.
TREADLE_INLINE void divide_by_pivot(FactorBlock& block, const FactorBlock& pivot) {
    TREADLE_UNROLL for (int j = 0; j < 6; ++j) {
        TREADLE_UNROLL for (int k = j + 1; k < 6; ++k)
            add_six(block.columns[k], block.columns[j], -pivot.columns[j][k]);
    }
}

// Multiplies by D^-1 L^-1.
TREADLE_INLINE void substitute_forward(Six& x, const FactorBlock& pivot) {
    TREADLE_UNROLL for (int j = 0; j < 6; ++j) {
        TREADLE_UNROLL for (int k = j + 1; k < 6; ++k) x.at[k] -= pivot.columns[j][k] * x.at[j];
        x.at[j] *= pivot.columns[j][j];
    }
}

// Multiplies by L^-T.
TREADLE_INLINE void substitute_back(Six& x, const FactorBlock& pivot) {
    TREADLE_UNROLL for (int j = 4; j >= 0; --j) {
        TREADLE_UNROLL for (int k = 5; k > j; --k) x.at[j] -= pivot.columns[j][k] * x.at[k];
    }
}

}  // namespace treadle
