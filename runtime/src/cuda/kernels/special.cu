// The twin of the function of this name in `cpu/special.rs`.
__device__ double polygamma(double x, double order) {
    const double bernoulli[] = {1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6};
    const double pi = 3.141592653589793, infinity = Limits<double>::high();
    const int n = rint(order);
    double reflected = 0, sum = 0;
    if (n < 0) return infinity - infinity;
    if (x == 0) return n % 2 ? infinity : -infinity;
    if (x < 0 && x == floor(x) || x < -1e4 && n > 0) return infinity - infinity;
    if (x < 0 && n == 0) reflected = pi / tan(pi * (x - round(x))), x = 1 - x;
    const auto inverse_power = [](double x, int n) {
        double product = 1;
        while (n--) product *= x;
        return 1 / product;
    };
    for (; x < 12 + n; x += 1) sum += inverse_power(x, n + 1);
    const double power = inverse_power(x, n);
    sum += power / (2 * x) + (n ? power / n : -log(x));
    double factor = power * (n + 1) / (2 * x * x);
#pragma unroll
    for (int k = 1; k <= 7; k++) {
        sum += bernoulli[k - 1] * factor;
        factor *= (n + 2. * k) * (n + 2. * k + 1) / ((2. * k + 1) * (2. * k + 2) * x * x);
    }
    for (int k = 1; k <= n; k++) sum *= -k;
    return -sum - reflected;
}
