# cause: speed.one-at-a-time
# result: tunes
# %%
import numpy as np
import keras
from keras import layers

keras.utils.set_random_seed(11)
N_NOTES, CONTEXT = 24, 8
composer = keras.Sequential([keras.Input((CONTEXT,), dtype='int32'), layers.Embedding(N_NOTES, 8, embeddings_initializer=keras.initializers.RandomNormal(stddev=1.0)),
                             layers.Flatten(), layers.Dense(32, activation='tanh'), layers.Dense(N_NOTES)])
motif = [0, 4, 7, 12, 7, 4, 0, 2]
# %%
def sample(logits, temperature, rng):
    p = np.exp(logits.astype('float64') / temperature)
    return int(rng.choice(len(p), p=p / p.sum()))

def continue_tune(start, length, temperature, seed=0):
    rng = np.random.default_rng(seed)
    notes = list(start)
    for _ in range(length):
        logits = composer.predict(np.array([notes[-CONTEXT:]]), verbose=0)[0]
        notes.append(sample(logits, temperature, rng))
    return notes
# %%
tunes = {t: continue_tune(motif, 60, t) for t in (0.5, 1.0, 1.5)}
for t, notes in tunes.items():
    print(t, notes[CONTEXT:CONTEXT + 16])
# %% repair
def continue_tune(start, length, temperature, seed=0):
    rng = np.random.default_rng(seed)
    notes = list(start)
    for _ in range(length):
        logits = composer.predict_on_batch(np.array([notes[-CONTEXT:]]))[0]
        notes.append(sample(logits, temperature, rng))
    return notes

tunes = {t: continue_tune(motif, 60, t) for t in (0.5, 1.0, 1.5)}
for t, notes in tunes.items():
    print(t, notes[CONTEXT:CONTEXT + 16])
# %% check
assert list(tunes) == [0.5, 1.0, 1.5] and len(motif) == 8
for _t, _notes in tunes.items():
    assert len(_notes) == 68 and list(_notes[:8]) == motif, 'needs 60 notes after the motif'
    _logits = np.asarray(composer(np.array([_notes[_i:_i + 8] for _i in range(60)])))
    _rng = np.random.default_rng(0)
    assert [sample(_l, _t, _rng) for _l in _logits] == list(_notes[8:]), 'the tune changed'
