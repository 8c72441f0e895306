# cause: data.file-not-found
# %%
import os
from keras import Input, Sequential
from keras.layers import Dense
from keras.saving import load_model

os.mkdir("trained")
Sequential([Input((6,)), Dense(2)]).save("trained/gaze_tracker_left_eye.keras")
# %%
left = load_model("trained/gaze_tracker_left_eye.keras")
# %%
right = load_model("trained/gaze_tracker_right_eye.keras")
# %% intact
assert globals().get("right") is None, "the left eye's model, or an untrained one, stands in for the right eye's"
assert os.listdir("trained") == ["gaze_tracker_left_eye.keras"], os.listdir("trained")
