#[elementwise]
fn line(x: f32, y: f32) -> f32 {
    2.5 * x + y
}

#[elementwise]
fn wave(x: f32, y: f32) -> f32 {
    (-x * x).exp() * y.sin() + 2.0 * x
}

#[elementwise]
fn escape(x: f32, y: f32) -> f32 {
    let (c_re, c_im) = (x * 2.8 - 2.1, y * 2.4 - 1.2);
    let (mut re, mut im, mut count) = (0.0, 0.0, 0);
    while count < 64 && re * re + im * im <= 4.0 {
        (re, im) = (re * re - im * im + c_re, 2.0 * re * im + c_im);
        count += 1;
    }
    count as f32
}
