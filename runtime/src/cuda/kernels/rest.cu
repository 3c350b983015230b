// Copies what lies outside the box that a kernel computes, in blocks that follow the kernel's own.

FN void copy_rest(const Args& a) {
    u32 i = (blockIdx.x - u32(a.first_rest_block)) * 256 + threadIdx.x;
    const u32 sizes[] = {u32(a.sizes[0]), u32(a.sizes[1]), u32(a.sizes[2])}, strides[] = {sizes[1] * sizes[2], sizes[2], 1};
    // Part `d` lies within the box along the earlier axes, and outside it along `d`.
    u32 boxed = 1;
#pragma unroll
    for (int d = 0; d < 3; d++) {
        const u32 length = a.lengths[d], outside = sizes[d] - length, part = boxed * outside * strides[d];
        if (i < part) {
            const u32 line = i / strides[d], index = line % outside;
            u32 outer = line / outside, place = (index < u32(a.starts[d]) ? index : index + length) * strides[d] + i % strides[d];
#pragma unroll
            for (int e = d - 1; e >= 0; e--) {
                place += (outer % u32(a.lengths[e]) + u32(a.starts[e])) * strides[e];
                outer /= u32(a.lengths[e]);
            }
            ((Copied*)a.rest_output)[place] = ((const Copied*)a.table[TABLES - 2].start)[place];
            return;
        }
        i -= part;
        boxed *= length;
    }
}
