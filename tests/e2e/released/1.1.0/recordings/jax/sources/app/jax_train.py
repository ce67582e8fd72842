"""A small training loop in JAX. Tests find its lines by the names in its comments."""

import functools

import jax
import jax.numpy as jnp


def loss_of(weights, x):
    hidden = x @ weights[0]  # up
    hidden = jnp.tanh(hidden)  # gate
    return jnp.mean(jnp.square(hidden @ weights[1]))  # down


@functools.partial(jax.jit, donate_argnums=0)
def update(weights, x):
    loss, gradients = jax.value_and_grad(loss_of)(weights, x)
    return [
        weight - 0.01 * gradient for weight, gradient in zip(weights, gradients, strict=True)
    ], loss


class Scaler:
    @functools.partial(jax.jit, static_argnums=0)
    def scale(self, x):
        return x / 64


weights = [jnp.ones((64, 128)) / 64, jnp.ones((128, 64)) / 128]
x = Scaler().scale(jnp.ones((32, 64)))
assert isinstance(update, jax.stages.Wrapped)
assert "tanh" in update.lower(weights, x).as_text()
for step in range(10):
    with jax.profiler.StepTraceAnnotation("train", step_num=step):
        weights, loss = update(weights, x)
print(update.__name__, float(loss))
