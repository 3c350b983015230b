// Tiles of the last two axes, and their way through shared memory for transposed inputs.

// An element of a tile, kept inside the array.
FN Place in_tile(const Args& a, Place at, int y, int x) {
    at.x = x, at.y = y;
    at.index[AXES - 2] = smaller(at.index[AXES - 2] + y, Index(a.height - 1));
    at.index[AXES - 1] = smaller(at.index[AXES - 1] + x, Index(a.length - 1));
    return at;
}

// The extra column puts the elements of a row in different banks.
template <class T> using Tile = T[TILE_WIDTH][TILE_HEIGHT + 1];

// Reads along the input's own rows, which are the tile's columns.
template <class T> FN void stage(const Args& a, const Access& access, const Place& corner, Tile<T>& tile) {
#pragma unroll
    for (int i = 0; i < TILE_WIDTH * TILE_HEIGHT; i += 256) {
        const int x = (i + threadIdx.x) / TILE_HEIGHT, y = (i + threadIdx.x) % TILE_HEIGHT;
        tile[x][y] = load<T, Strided>(access, in_tile(a, corner, y, x)).lane[0];
    }
}
