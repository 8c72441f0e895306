# cause: api.keras3, api.misuse
# mentions: lr
# %%
import os, gc, glob, json, math, random, warnings
warnings.filterwarnings('ignore')
import numpy as np
import pandas as pd
import tensorflow as tf
from tensorflow import keras
from tensorflow.keras import layers
print(tf.__version__)
# %%
SEED = 42
keras.utils.set_random_seed(SEED)
# %%
class PoleEnv:
    """gym is not installed here, so a small copy of the dynamics"""
    def reset(self):
        self.s, self.t = np.random.uniform(-.05, .05, 4), 0
        return self.s
    def step(self, a):
        f = .2 if a else -.2
        self.s = self.s + [.02 * self.s[1], f, .02 * self.s[3], -1.5 * f]; self.t += 1
        return self.s, 1., self.t >= 5, {}
env = PoleEnv()
# %%
from collections import deque
from keras.models import Sequential
from keras.layers import Dense
from keras.optimizers import Adam
class DQNAgent:
    def __init__(self, state_size, action_size):
        self.state_size, self.action_size = state_size, action_size
        self.memory = deque(maxlen=200)
        self.gamma, self.epsilon, self.learning_rate = .95, 1., .004
        self.model = self._build_model()
    def _build_model(self):
        model = Sequential([Dense(12, input_dim=self.state_size, activation='relu'), Dense(self.action_size)])
        model.compile(loss='mse', optimizer=Adam(lr=self.learning_rate))
        return model
    def act(self, s):
        if np.random.rand() < self.epsilon:
            return random.randrange(self.action_size)
        return int(np.argmax(self.model(s[None])))
    def replay(self, n):
        s, a, r, s2, d = map(np.array, zip(*random.sample(self.memory, n)))
        q = self.model.predict_on_batch(s)
        q[np.arange(n), a] = r + self.gamma * self.model.predict_on_batch(s2).max(1) * (1 - d)
        self.model.train_on_batch(s, q)
        self.epsilon *= .8
    def save(self, name):
        self.model.save_weights(name)
# %%
EPISODES = 3
returns = []
# %%
agent = DQNAgent(4, 2)
for e in range(EPISODES):
    state, done, total = env.reset(), False, 0
    while not done:
        action = agent.act(state)
        nxt, reward, done, _ = env.step(action)
        agent.memory.append((state, action, reward, nxt, done))
        state, total = nxt, total + reward
    agent.replay(4)
    returns.append(total)
agent.save('cartpole-dqn.h5')
# %% repair
from collections import deque
from keras.models import Sequential
from keras.layers import Dense
from keras.optimizers import Adam
class DQNAgent:
    def __init__(self, state_size, action_size):
        self.state_size, self.action_size = state_size, action_size
        self.memory = deque(maxlen=200)
        self.gamma, self.epsilon, self.learning_rate = .95, 1., .004
        self.model = self._build_model()
    def _build_model(self):
        model = Sequential([Dense(12, input_dim=self.state_size, activation='relu'), Dense(self.action_size)])
        model.compile(loss='mse', optimizer=Adam(learning_rate=self.learning_rate))
        return model
    def act(self, s):
        if np.random.rand() < self.epsilon:
            return random.randrange(self.action_size)
        return int(np.argmax(self.model(s[None])))
    def replay(self, n):
        s, a, r, s2, d = map(np.array, zip(*random.sample(self.memory, n)))
        q = self.model.predict_on_batch(s)
        q[np.arange(n), a] = r + self.gamma * self.model.predict_on_batch(s2).max(1) * (1 - d)
        self.model.train_on_batch(s, q)
        self.epsilon *= .8
    def save(self, name):
        self.model.save_weights(name)
agent = DQNAgent(4, 2)
for e in range(EPISODES):
    state, done, total = env.reset(), False, 0
    while not done:
        action = agent.act(state)
        nxt, reward, done, _ = env.step(action)
        agent.memory.append((state, action, reward, nxt, done))
        state, total = nxt, total + reward
    agent.replay(4)
    returns.append(total)
agent.save('cartpole-dqn.weights.h5')
# %% check
assert len(returns) == 3 and int(agent.model.optimizer.iterations) == 3 and glob.glob('cartpole-dqn*')
assert abs(float(agent.model.optimizer.learning_rate) - .004) < 1e-7
