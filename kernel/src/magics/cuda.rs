//! `%%cuda`: compiles CUDA C, and makes a variable of each kernel.

use super::definition::{Action, Call, Magic, Notebook};
use crate::evaluator::{Code, Mapped};
use cuprite_doctor::cuda_source;

pub const MAGIC: Magic = Magic {
    name: "%%cuda",
    arguments: "",
    job: "Compiles CUDA C; each __global__ function becomes a variable of its name",
    details: "With no GPU a kernel is simulated, and its mistakes are named by line. \
              `fill.analyze(1, 32, &mut x)` counts what each line costs. \
              A later cell launches it, as in `unsafe { fill.launch(1, 32, &mut x) };`:\n\n    \
              %%cuda\n    __global__ void fill(float* x) { x[threadIdx.x] = 1; }",
    expand,
    rust: |_| None,
};

fn expand(call: &Call, _: &Notebook) -> Result<Action, String> {
    let body = &call.cell[call.body.clone()];
    let kernels = cuda_source::kernels(body);
    let Some((first, others)) = kernels.split_first() else {
        return Err("the cell has no `__global__` function".into());
    };
    // With an empty line for each one above, the compiler counts lines as the cell does.
    let lines_above = call.cell[..call.body.start].matches('\n').count();
    let source = "\n".repeat(lines_above) + body;
    let paths: Vec<&str> = kernels.iter().map(|kernel| kernel.path.as_str()).collect();

    let first = cuda_source::rust_name(&first.name);
    let compile = format!("cuprite::notebook::magics::cuda({source:?}, &{paths:?})");
    let mut code = format!("let {first}: cuprite::Kernel = {compile};\n");
    for kernel in others {
        let name = cuda_source::rust_name(&kernel.name);
        let path = &kernel.path;
        code += &format!("let {name}: cuprite::Kernel = {first}.sibling({path:?});\n");
    }
    Ok(Action::Run(Code {
        text: Mapped::generated(&code),
        ..Code::default()
    }))
}
