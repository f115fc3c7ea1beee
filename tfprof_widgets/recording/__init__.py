"""Making captures. Only this package imports TensorFlow or JAX, and only once it needs them."""
