# cause: speed.one-at-a-time
# result: alerts
# %%
import json
import numpy as np
import keras
from keras import layers

keras.utils.set_random_seed(10)
rng = np.random.default_rng(10)
events = [{'id': f'ev{i:04d}', 'maintenance': i % 11 == 0, 'signal': (rng.normal(size=12) * (4 if i % 7 == 0 else 1)).tolist()} for i in range(200)]
autoencoder = keras.Sequential([keras.Input((12,)), layers.Dense(6, activation='tanh'), layers.Dense(12)])
# %%
class Detector:
    def __init__(self, model, threshold):
        self.model, self.threshold = model, threshold

    def score(self, event):
        x = np.array(event['signal'], dtype='float32').reshape(1, -1)
        rebuilt = self.model.predict(x, verbose=0)
        return float(np.mean((rebuilt - x) ** 2))

detector = Detector(autoencoder, threshold=4.0)
# %%
alerts, skipped = [], 0
with open('scores.jsonl', 'w') as out:
    for event in events:
        if event['maintenance']:
            skipped += 1
            continue
        error = detector.score(event)
        out.write(json.dumps({'id': event['id'], 'error': error}) + '\n')
        if error > detector.threshold:
            alerts.append(event['id'])
print(len(alerts), 'alerts,', skipped, 'skipped')
# %% repair
live = [e for e in events if not e['maintenance']]
alerts, skipped = [], len(events) - len(live)
x = np.array([e['signal'] for e in live], dtype='float32')
errors = np.mean((autoencoder.predict(x, verbose=0) - x) ** 2, axis=1).tolist()
with open('scores.jsonl', 'w') as out:
    for event, error in zip(live, errors):
        out.write(json.dumps({'id': event['id'], 'error': error}) + '\n')
        if error > detector.threshold:
            alerts.append(event['id'])
print(len(alerts), 'alerts,', skipped, 'skipped')
# %% check
_live = [_e for _e in events if not _e['maintenance']]
_x = np.array([_e['signal'] for _e in _live], 'float32')
_want = np.mean((np.asarray(autoencoder(_x)) - _x) ** 2, 1)
_got = [json.loads(_l) for _l in open('scores.jsonl')]
assert [_g['id'] for _g in _got] == [_e['id'] for _e in _live] and skipped == 19, 'other events'
assert np.allclose([_g['error'] for _g in _got], _want, rtol=1e-3), 'the scores changed'
assert alerts == [_e['id'] for _e, _w in zip(_live, _want) if _w > 4], 'the alerts changed'
