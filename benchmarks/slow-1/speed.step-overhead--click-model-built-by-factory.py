# cause: speed.step-overhead
# result: outcome
# %%
import numpy as np
import keras
from keras import layers

HP = {'batch_size': 5, 'epochs': 4, 'lr': 0.02, 'decay': 0.5}
rng = np.random.default_rng(12)
impressions = rng.normal(size=(20000, 10)).astype('float32')
clicked = (impressions @ rng.normal(size=10) + rng.normal(0, 0.3, 20000) > 0).astype('float32')
# %%
def build_model(hp):
    model = keras.Sequential([keras.Input((10,)), layers.Dense(1, activation='sigmoid')])
    model.compile(optimizer=keras.optimizers.SGD(hp['lr']), loss='binary_crossentropy', metrics=['accuracy'])
    return model

def train(model, hp):
    halve = keras.callbacks.LearningRateScheduler(lambda epoch: hp['lr'] * hp['decay'] ** epoch)
    return model.fit(impressions, clicked, batch_size=hp['batch_size'], epochs=hp['epochs'],
                     callbacks=[halve, keras.callbacks.CSVLogger('ctr.csv')], verbose=2)

ctr = build_model(HP)
# %%
outcome = train(ctr, HP)
# %% repair
ctr.compile(optimizer=ctr.optimizer, loss='binary_crossentropy', metrics=['accuracy'], steps_per_execution=200)
outcome = train(ctr, HP)
# %% check
_h = outcome.history
assert len(_h['loss']) == 4 and int(ctr.optimizer.iterations) in (16000, 32000), 'needs 4 epochs of 4000 updates'
assert isinstance(ctr.optimizer, keras.optimizers.SGD) and np.allclose(_h['learning_rate'], [0.02, 0.01, 0.005, 0.0025]), 'the schedule changed'
assert np.allclose(np.genfromtxt('ctr.csv', delimiter=',', names=True)['loss'], _h['loss'], rtol=1e-6), 'the log was not written again'
assert _h['accuracy'][-1] > 0.9, 'the model did not learn'
