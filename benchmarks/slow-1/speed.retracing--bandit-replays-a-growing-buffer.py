# cause: speed.retracing
# result: rounds
# %%
import numpy as np
import pandas as pd
import tensorflow as tf
import keras

keras.utils.set_random_seed(9)
rng = np.random.default_rng(9)
visitors = rng.normal(size=(400, 8)).astype('float32')
payoff = (visitors @ rng.normal(size=(8, 1)) / 3).astype('float32')

class Settings:
    n_rounds = 80
    per_round = 5
    forget = 0.99
# %%
reward_net = keras.Sequential([keras.Input((8,)), keras.layers.Dense(16, activation='relu'), keras.layers.Dense(16, activation='relu'), keras.layers.Dense(1)])
opt = keras.optimizers.Adam(0.01)
opt.build(reward_net.trainable_variables)

@tf.function
def refit(contexts, rewards, weights):
    with tf.GradientTape() as tape:
        errors = tf.square(reward_net(contexts) - rewards)[:, 0]
        loss = tf.reduce_sum(weights * errors) / tf.reduce_sum(weights)
    opt.apply_gradients(zip(tape.gradient(loss, reward_net.trainable_variables), reward_net.trainable_variables))
    return {'loss': loss, 'effective_n': tf.reduce_sum(weights), 'mean_reward': tf.reduce_sum(rewards) / contexts.shape[0]}
# %%
records = []
for r in range(1, Settings.n_rounds + 1):
    n = r * Settings.per_round
    recency = (Settings.forget ** np.arange(n)[::-1]).astype('float32')
    stats = refit(visitors[:n], payoff[:n], recency)
    records.append({k: float(v) for k, v in stats.items()})
rounds = pd.DataFrame(records)
rounds.tail(3)
# %% repair
@tf.function(input_signature=[tf.TensorSpec((None, 8)), tf.TensorSpec((None, 1)), tf.TensorSpec((None,))])
def refit(contexts, rewards, weights):
    with tf.GradientTape() as tape:
        errors = tf.square(reward_net(contexts) - rewards)[:, 0]
        loss = tf.reduce_sum(weights * errors) / tf.reduce_sum(weights)
    opt.apply_gradients(zip(tape.gradient(loss, reward_net.trainable_variables), reward_net.trainable_variables))
    return {'loss': loss, 'effective_n': tf.reduce_sum(weights), 'mean_reward': tf.reduce_mean(rewards)}

records = []
for r in range(1, Settings.n_rounds + 1):
    n = r * Settings.per_round
    recency = (Settings.forget ** np.arange(n)[::-1]).astype('float32')
    stats = refit(visitors[:n], payoff[:n], recency)
    records.append({k: float(v) for k, v in stats.items()})
rounds = pd.DataFrame(records)
rounds.tail(3)
# %% check
_n = 5 * np.arange(1, 81)
assert len(rounds) == 80 and int(opt.iterations) in (80, 160), 'needs 80 updates'
assert np.allclose(rounds.effective_n, (1 - 0.99 ** _n) / 0.01, rtol=1e-3), 'the weights changed'
assert np.allclose(rounds.mean_reward, np.cumsum(payoff)[_n - 1] / _n, atol=1e-4), 'the buffer changed'
assert rounds.loss.iloc[-1] < 0.1, 'the model did not learn'
