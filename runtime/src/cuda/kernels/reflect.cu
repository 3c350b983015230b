// The Q of small column-major matrices of `T`, from the Householder reflections that `geqrf`
// leaves below the diagonal.

struct Args { const T *packed, *scales; T* q; i64 count, rows, columns; };

constexpr int MAX_ROWS = 32;

// A thread makes one column, by reflecting a column of the identity.
extern "C" __global__ void form_q(const Args a) {
    const int rows = a.rows, width = smaller(a.rows, a.columns);
    const i64 thread = i64(blockIdx.x) * blockDim.x + threadIdx.x, matrix = thread / width;
    if (matrix >= a.count) return;
    const int own = thread % width;
    T column[MAX_ROWS];
    for (int i = 0; i < rows; i++) column[i] = T(i == own ? 1 : 0);
    // Later reflections leave this column as it is.
    for (int j = own; j >= 0; j--) {
        const T* normal = a.packed + (matrix * a.columns + j) * rows;
        T overlap = column[j];
        for (int i = j + 1; i < rows; i++) overlap = overlap + conjugate(normal[i]) * column[i];
        overlap = overlap * a.scales[matrix * width + j];
        column[j] = column[j] - overlap;
        for (int i = j + 1; i < rows; i++) column[i] = column[i] - normal[i] * overlap;
    }
    for (int i = 0; i < rows; i++) a.q[thread * rows + i] = column[i];
}
