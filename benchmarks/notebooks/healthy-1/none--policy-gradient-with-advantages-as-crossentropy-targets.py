# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
policy = keras.Sequential([keras.Input((3,)), layers.Dense(3, activation='softmax')])
policy.compile(keras.optimizers.Adam(.05), 'categorical_crossentropy')
# %%
rewards = []
for episode in range(10):
    states = rng.normal(size=(64, 3)).astype('float32')
    p = policy.predict(states, verbose=0).astype('float64')
    actions = np.array([rng.choice(3, p=row / row.sum()) for row in p])
    reward = (actions == states.argmax(1)).astype('float32')
    advantage = (reward - reward.mean()) / (reward.std() + 1e-6)
    policy.fit(states, np.eye(3)[actions] * advantage[:, None], batch_size=64, verbose=0)  # REINFORCE
    rewards.append(reward.mean())
print(rewards)
