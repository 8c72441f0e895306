# cause: model.no-gradients
# mentions: predict
# %%
import os, gc, random, warnings
import numpy as np # linear algebra
import pandas as pd # data processing, CSV file I/O (e.g. pd.read_csv)
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
warnings.simplefilter('ignore')
print(tf.__version__)
# %%
SEED = 2024
keras.utils.set_random_seed(SEED)
# %%
from collections import deque
class Corridor:
    """Five cells; the reward is at the right end."""
    def reset(self):
        self.pos = random.randrange(4)
        return np.eye(5, dtype='float32')[self.pos]
    def step(self, action):
        self.pos = max(0, self.pos + (1 if action else -1))
        return np.eye(5, dtype='float32')[self.pos], float(self.pos == 4), self.pos == 4
# %%
def q_net():
    return keras.Sequential([keras.Input((5,)), layers.Dense(2, kernel_initializer='zeros')])

class Agent:
    def __init__(self, gamma=0.9):
        self.gamma, self.memory = gamma, deque(maxlen=500)
        self.online, self.target = q_net(), q_net()
        self.optimizer = keras.optimizers.SGD(0.5)
    def replay(self, batch_size=64):
        s, a, r, s2, done = (np.array(v, dtype='float32') for v in zip(*random.sample(self.memory, batch_size)))
        y = r + self.gamma * (1 - done) * self.target(s2).numpy().max(axis=1)
        with tf.GradientTape() as tape:
            q = self.online.predict(s, verbose=0)
            q_taken = tf.reduce_sum(q * tf.one_hot(a.astype(int), 2), axis=1)
            loss = tf.reduce_mean(tf.square(y - q_taken))
        grads = tape.gradient(loss, self.online.trainable_variables)
        self.optimizer.apply_gradients(zip(grads, self.online.trainable_variables))
        return float(loss)
# %%
env, agent = Corridor(), Agent()
for _ in range(300):
    state, action = env.reset(), random.randrange(2)
    next_state, reward, done = env.step(action)
    agent.memory.append((state, action, reward, next_state, done))
# %%
losses = []
for it in range(20):
    losses.append(agent.replay())
    if it % 5 == 4:
        agent.target.set_weights(agent.online.get_weights())
# %% repair
memory = agent.memory
def q_net():
    return keras.Sequential([keras.Input((5,)), layers.Dense(2, kernel_initializer='zeros')])

class Agent:
    def __init__(self, gamma=0.9):
        self.gamma, self.memory = gamma, deque(maxlen=500)
        self.online, self.target = q_net(), q_net()
        self.optimizer = keras.optimizers.SGD(0.5)
    def replay(self, batch_size=64):
        s, a, r, s2, done = (np.array(v, dtype='float32') for v in zip(*random.sample(self.memory, batch_size)))
        y = r + self.gamma * (1 - done) * self.target(s2).numpy().max(axis=1)
        with tf.GradientTape() as tape:
            q = self.online(s, training=True)
            q_taken = tf.reduce_sum(q * tf.one_hot(a.astype(int), 2), axis=1)
            loss = tf.reduce_mean(tf.square(y - q_taken))
        grads = tape.gradient(loss, self.online.trainable_variables)
        self.optimizer.apply_gradients(zip(grads, self.online.trainable_variables))
        return float(loss)
agent = Agent(); agent.memory = memory
losses = []
for it in range(20):
    losses.append(agent.replay())
    if it % 5 == 4:
        agent.target.set_weights(agent.online.get_weights())
# %% check
_q = np.asarray(agent.online(np.eye(5, dtype='float32')))
assert len(losses) == 20 and len(agent.memory) == 300 and _q[3, 1] > .6 and _q[3, 1] > _q[3, 0]
