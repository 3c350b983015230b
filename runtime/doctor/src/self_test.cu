extern "C" __global__ void self_test(unsigned* squares) {
    squares[threadIdx.x] = threadIdx.x * threadIdx.x;
}
