#[kernel]
fn formula(out: &mut Global<f32>, x: &[f32], y: &[f32], n: usize) {
    let i = gpu::global_idx().x;
    if i < n {
        out[i] = (-x[i] * x[i]).exp() * y[i].sin() + 2.0 * x[i];
    }
}

#[kernel]
fn mandelbrot(out: &mut Global<f32>, x: &[f32], y: &[f32], n: usize) {
    let (column, row) = (gpu::global_idx().x, gpu::global_idx().y);
    if row < n && column < n {
        let (c_re, c_im) = (x[column] * 2.8 - 2.1, y[row] * 2.4 - 1.2);
        let (mut re, mut im, mut count) = (0.0, 0.0, 0);
        while count < 256 && re * re + im * im <= 4.0 {
            (re, im) = (re * re - im * im + c_re, 2.0 * re * im + c_im);
            count += 1;
        }
        out[row * n + column] = count as f32;
    }
}

#[kernel]
fn reduction(out: &mut Global<f32>, x: &[f32], y: &[f32], n: usize) {
    let mut part = shared!([f32; 256]);
    let (t, i) = (gpu::thread_idx().x, gpu::global_idx().x);
    part[t] = if i < n { x[i] * y[i] } else { 0.0 };
    let mut half = 128;
    while half > 0 {
        gpu::sync_threads();
        if t < half {
            part[t] += part[t + half];
        }
        half /= 2;
    }
    if t == 0 {
        out.atomic_add(gpu::block_idx().x % 1024, part[0]);
    }
}

#[kernel]
fn transpose(out: &mut Global<f32>, x: &[f32], _y: &[f32], n: usize) {
    let mut tile = shared!([[f32; 33]; 32]);
    let (t, b) = (gpu::thread_idx(), gpu::block_idx());
    for k in (0..32).step_by(8) {
        tile[t.y + k][t.x] = x[(b.y * 32 + t.y + k) * n + b.x * 32 + t.x];
    }
    gpu::sync_threads();
    for k in (0..32).step_by(8) {
        out[(b.x * 32 + t.y + k) * n + b.y * 32 + t.x] = tile[t.x][t.y + k];
    }
}

#[kernel]
fn product(out: &mut Global<f32>, x: &[f32], y: &[f32], n: usize) {
    let mut left = shared!([[f32; 16]; 16]);
    let mut right = shared!([[f32; 16]; 16]);
    let (t, at) = (gpu::thread_idx(), gpu::global_idx());
    let mut sum = 0.0;
    for start in (0..n).step_by(16) {
        left[t.y][t.x] = x[at.y * n + start + t.x];
        right[t.y][t.x] = y[(start + t.y) * n + at.x];
        gpu::sync_threads();
        for k in 0..16 {
            sum += left[t.y][k] * right[k][t.x];
        }
        gpu::sync_threads();
    }
    out[at.y * n + at.x] = sum;
}

#[kernel]
fn bodies(out: &mut Global<f32>, x: &[f32], y: &[f32], n: usize) {
    let i = gpu::global_idx().x;
    if i < n {
        let (mut along, mut across) = (0.0, 0.0);
        for j in 0..n {
            let (dx, dy) = (x[j] - x[i], y[j] - y[i]);
            let inverse = 1.0 / (dx * dx + dy * dy + 0.01).sqrt();
            along += dx * inverse * inverse * inverse;
            across += dy * inverse * inverse * inverse;
        }
        out[i] = (along * along + across * across).sqrt();
    }
}
