//! Structs, vectors and other parameters that are more than a number or a pointer.

use crate::{assert_has, refusal, turn};
use cuprite::Argument;
use cuprite::prelude::*;
use std::sync::LazyLock;

const SOURCE: &str = r#"
#include <cuda_fp16.h>
typedef struct { int width, height; float* elements; } Matrix;
struct Point { float x, y; __device__ Point(float x, float y) : x(x), y(y) {} };
template <class T> struct Tagged { char tag; T value; };
struct Scene { bool on; Tagged<double> gain; Point corners[2]; short last; };
enum class Mode : unsigned char { Add, Subtract };
struct Negate { __device__ double operator()(double x) const { return -x; } };
class Secret { int hidden[2]; public: __device__ int get() const { return hidden[1]; } };

__global__ void copy(Matrix to, const Matrix from) {
    int i = threadIdx.x;
    if (i < from.width * from.height) to.elements[i] = from.elements[i];
}
__global__ void vectors(double* out, float3 a, int2 b, dim3 c, float2 d) {
    out[0] = a.x + 10 * a.y + 100 * a.z;
    out[1] = b.x - b.y;
    out[2] = c.z;
    out[3] = d.y;
}
__global__ void nested(double* out, Scene s) {
    double all[] = {(double)s.on, (double)s.gain.tag, s.gain.value, s.corners[1].x, (double)s.last};
    for (int i = 0; i < 5; i++) out[i] = all[i];
}
__global__ void others(double* out, half h, Mode mode, Negate f, Secret secret) {
    out[0] = f(__half2float(h));
    out[1] = mode == Mode::Subtract;
    out[2] = secret.get();
}"#;

fn kernel(name: &str) -> Kernel {
    static FIRST: LazyLock<Kernel> =
        LazyLock::new(|| Kernel::compile(SOURCE, "copy").unwrap_or_else(|log| panic!("{log}")));
    FIRST.sibling(name)
}

// SAFETY, throughout: each launch stays within its arrays, or is refused.
#[test]
fn a_struct_takes_its_members_as_a_tuple() {
    let _turn = turn();
    let from = arange(6).astype(F32);
    let mut to = zeros_like(&from);
    unsafe { kernel("copy").launch(1, 8, ((3, 2, &mut to), (3, 2, &from))) };
    assert!(to.array_equal(&from));

    let mut out = zeros(5);
    let scene = (true, (7, 0.1), [(1, 2), (3, 4)], -5);
    unsafe { kernel("nested").launch(1, 1, (&mut out, scene)) };
    assert_eq!(out.to_vec::<f64>(), [1.0, 7.0, 0.1, 3.0, -5.0]);
}

#[test]
fn a_vector_takes_a_tuple_a_list_or_an_array() {
    let _turn = turn();
    let vectors = kernel("vectors");
    let mut out = zeros(4);
    let z = Complex::new(1.0, 2.0);
    unsafe { vectors.launch(1, 1, (&mut out, (1, 2.0, 3), [9, 4], vec![1, 1, 6], z)) };
    assert_eq!(out.to_vec::<f64>(), [321.0, 5.0, 6.0, 2.0]);
    let a = array([3.0, 2.0, 1.0]);
    unsafe { vectors.launch(1, 1, (&mut out, &a, (0, 1), (1, 1, 1), (0.5, 1.5))) };
    assert_eq!(out.to_vec::<f64>(), [123.0, -1.0, 1.0, 1.5]);
}

#[test]
fn halves_enums_functors_and_bytes_pass() {
    let _turn = turn();
    let mut out = zeros(3);
    let secret = Argument::bytes(&[0, 0, 0, 0, 9, 0, 0, 0]);
    unsafe { kernel("others").launch(1, 1, (&mut out, 1.5, 1, (), secret)) };
    assert_eq!(out.to_vec::<f64>(), [-1.5, 1.0, 9.0]);
}

#[test]
fn a_wrong_member_is_named() {
    let _turn = turn();
    let [copy, others] = ["copy", "others"].map(kernel);
    let x = ones(6).astype(F32);
    let out = ones(3);
    let cases: [(&dyn Fn(), &[&str]); 6] = unsafe {
        [
            (
                &|| copy.launch(1, 1, (&x, &x)),
                &["(Matrix to) holds 3 values", "(width, height, elements)"],
            ),
            (
                &|| copy.launch(1, 1, ((3, 2.5, &x), (3, 2, &x))),
                &[".height, which is an integer"],
            ),
            (
                &|| copy.launch(1, 1, ((3, 2, &x), (3, 2, &out))),
                &["parameter 2", ".elements, which needs F32"],
            ),
            (
                &|| others.launch(1, 1, (&out, (1, 2), 0, (), ())),
                &["(half h) is one number"],
            ),
            (
                &|| others.launch(1, 1, (&out, 1, 0, (), (1, 2))),
                &["private members", "Argument::bytes"],
            ),
            (
                &|| others.launch(1, 1, (&out, 1, 0, (), Argument::bytes(&[0]))),
                &["takes 8 bytes, and got 1"],
            ),
        ]
    };
    for (work, parts) in cases {
        assert_has(&refusal(work), parts);
    }
}
