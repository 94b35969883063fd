// What the loops of kernels.py and tables.py call on.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <sys/mman.h>
#include <utility>
#include <vector>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

// Both versions are in the program, and the loader picks one, so machines can share a build. They round alike.
#if defined(__x86_64__) && defined(__GLIBC__) && __has_attribute(target_clones) && !defined(__clang__)
#define FOR_THIS_CPU __attribute__((target_clones("avx2", "default")))
#else
#define FOR_THIS_CPU
#endif

#define INDEPENDENT _Pragma("omp simd")  // which starts no thread

namespace kernels {

// A column touches a page for each synapse, so large tables ask for large pages.
template <class T> void allocate(std::vector<T> &values, size_t count) {
    values.reserve(count);
#ifdef MADV_HUGEPAGE
    const uintptr_t page = 4096, first = ((uintptr_t)values.data() + page - 1) / page * page;
    if (count * sizeof(T) > (2 << 20)) madvise((void *)first, count * sizeof(T) - page, MADV_HUGEPAGE);
#endif
    values.resize(count);
}

// The rhythm asks for the same values in every slot. Each place in the code keeps its answer for each step.
template <double (*function)(double), int place> inline double remembered(int64_t step, double argument) {
    static struct { double argument = NAN, value = NAN; } answers[512];
    auto &answer = answers[step % 512];
    if (answer.argument != argument || argument == 0) answer = {argument, function(argument)};
    return answer.value;
}

// Lists the cells whose flag is 1, looking at 64 at a time. `flags` is padded with zeros.
inline __attribute__((always_inline)) int32_t listed(const char *flags, int32_t cells, int32_t *list) {
    int32_t count = 0;
    for (int32_t first = 0; first < cells; first += 64) {
        uint64_t bits = 0;
#ifdef __SSE2__
#pragma GCC unroll 4
        for (int k = 0; k < 64; k += 16) {
            const __m128i sixteen = _mm_loadu_si128((const __m128i *)(flags + first + k));
            bits |= (uint64_t)_mm_movemask_epi8(_mm_slli_epi16(sixteen, 7)) << k;
        }
#else
        for (int k = 0; k < 64; k++) bits |= (uint64_t)flags[first + k] << k;
#endif
        for (; bits; bits &= bits - 1) list[count++] = first + __builtin_ctzll(bits);
    }
    return count;
}

// Adds each row to its sum, in order.
template <int rows, int columns>
inline __attribute__((always_inline)) void add_rows(const double (&terms)[rows][columns], double (&sums)[rows]) {
    double running[rows];
#pragma GCC unroll 8
    for (int row = 0; row < rows; row++) running[row] = sums[row];
    for (int column = 0; column < columns; column++)
#pragma GCC unroll 8
        for (int row = 0; row < rows; row++) running[row] += terms[row][column];
#pragma GCC unroll 8
    for (int row = 0; row < rows; row++) sums[row] = running[row];
}

// For each time step of a slot, a list of the cells that may fire in it, in their order. A cell has two entries.
template <int32_t cells> struct Calendar {
    int32_t heads[1 << 15], next[2 * cells], last = 0;

    int32_t first(int32_t tick) const { return tick <= last ? heads[tick] : -1; }

    void book(const int16_t *ticks, const int16_t *later) {
        int16_t most = 0;
        for (int32_t cell = 0; cell < cells; cell++) most = std::max(most, std::max(ticks[cell], later[cell]));
        std::fill_n(heads, (last = most) + 1, -1);
        for (int32_t cell = cells; cell--;) {
            if (ticks[cell] > 0) next[2 * cell] = std::exchange(heads[ticks[cell]], 2 * cell);
            if (later[cell] > 0 && later[cell] != ticks[cell])
                next[2 * cell + 1] = std::exchange(heads[later[cell]], 2 * cell + 1);
        }
    }
};

// The cells whose value is not 0.
template <class T> inline int32_t nonzero(const T *values, int32_t cells, int32_t *list) {
    int32_t count = 0;
    for (int32_t cell = 0; cell < cells; cell++) list[count] = cell, count += values[cell] != 0;
    return count;
}

// Flags the synapses of one table that have a weight, column by column. One that loses its weight may keep its flag.
struct Weighted {
    std::vector<char> flags;
    size_t stride = 0;
    bool stale = true;  // the caller may have set the weights

    void note(size_t row, size_t column) { if (!stale) flags[column * stride + row] = 1; }

    int32_t list(const double *weights, int32_t rows, int32_t columns, int32_t column, int32_t *found) {
        if (stale) {
            stride = (rows + 63) / 64 * 64, stale = false;
            flags.assign(stride * columns, 0);
            for (size_t synapse = 0; synapse < (size_t)rows * columns; synapse++)
                if (weights[synapse] != 0) note(synapse / columns, synapse % columns);
        }
        return listed(flags.data() + column * stride, rows, found);
    }
};
static Weighted weighted;

}  // namespace kernels
