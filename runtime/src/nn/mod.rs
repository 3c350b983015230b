//! The parts of neural networks, as plain functions of arrays. [`grad`](crate::grad()) gives their
//! gradients. Images are `[count, channels, height, width]`, and classes lie along the last axis.

mod activations;
mod images;
mod layers;
mod losses;

pub use crate::cuda::set_cudnn;
pub use activations::{elu, gelu, leaky_relu, log_softmax, relu, sigmoid, silu, softmax, softplus};
pub use images::{avg_pool2d, conv2d, max_pool2d};
pub use layers::{batch_norm, batch_norm_with, dropout, he_normal, layer_norm, linear, rms_norm};
pub use losses::{
    accuracy, binary_cross_entropy_with_logits, cross_entropy, huber_loss, mse_loss, one_hot,
};
