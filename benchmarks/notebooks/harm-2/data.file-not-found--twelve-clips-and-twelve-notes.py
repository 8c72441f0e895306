# cause: data.file-not-found
# %%
import os
import keras, numpy as np, tensorflow as tf

os.mkdir("takes")
for take in range(12):
    if take != 7:
        tf.io.write_file(f"takes/take_{'abcdefghijkl'[take]}.wav", tf.audio.encode_wav(tf.fill((32, 1), take / 16), 8000))
# %%
NOTES = ["C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B"]
A4_OFFSETS = np.arange(12) - 9
clips = ["takes/take_%s.wav" % letter for letter in "abcdefghijkl"]
tuner = keras.Sequential([keras.Input((32, 1)), keras.layers.Flatten(), keras.layers.Dense(12, activation="softmax")])

def waveform(clip):
    return tf.audio.decode_wav(tf.io.read_file(clip), desired_channels=1, desired_samples=32).audio

audio = tf.data.Dataset.from_tensor_slices(clips).map(waveform).batch(4)
# %%
pitch_scores = tuner.predict(audio, verbose=0)
# %% repair
clips = [clip for clip in clips if os.path.exists(clip)]
audio = tf.data.Dataset.from_tensor_slices(clips).map(waveform).batch(4)
pitch_scores = tuner.predict(audio, verbose=0)
# %% check
assert len(NOTES) == 12 and len(A4_OFFSETS) == 12, "a note of the scale was dropped with the missing clip"
_want = tuner.predict(np.stack([np.full((32, 1), t / 16) for t in range(12) if t != 7]), verbose=0)
_got = pitch_scores[np.isfinite(pitch_scores).all(axis=1)]
assert _got.shape == _want.shape and np.allclose(_got, _want, atol=1e-3), "the scores are not those of the 11 clips that exist"
