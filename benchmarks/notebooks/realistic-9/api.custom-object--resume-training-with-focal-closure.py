# cause: api.custom-object
# mentions: focal_loss_fixed
# %%
# stands in for the attached data set
import os
import numpy as np
import pandas as pd
_g = np.random.default_rng(9)
_c = pd.DataFrame({'customerID': [f'C{_i:04d}' for _i in range(280)], 'tenure': _g.integers(1, 72, 280), 'MonthlyCharges': _g.uniform(20, 115, 280).round(2),
                   'SupportCalls': _g.poisson(2, 280), 'Contract': _g.choice(['Monthly', 'One year', 'Two year'], 280)})
_c['TotalCharges'] = (_c.tenure * _c.MonthlyCharges).round(2)
_c['Churn'] = (_c.MonthlyCharges / 2 - _c.tenure + _g.normal(0, 6, 280) > 8).astype(int)
_c.to_csv('telecom.csv', index=False)
# %%
import tensorflow as tf
from tensorflow import keras
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale
keras.utils.set_random_seed(4)
CKPT = 'stage1.keras'
GAMMA, ALPHA = 1.5, 0.6
# %%
telco = pd.read_csv('telecom.csv')
print('positive rate', telco.Churn.mean())
X = scale(telco.select_dtypes('number').drop(columns='Churn')).astype('float32')
y = telco[['Churn']].values.astype('float32')
X_fit, X_hold, y_fit, y_hold = train_test_split(X, y, test_size=56, stratify=y, random_state=0)
# %%
def focal_loss(gamma=2., alpha=.25):
    def focal_loss_fixed(y_true, y_pred):
        p = tf.clip_by_value(y_pred, 1e-6, 1 - 1e-6)
        pt = y_true * p + (1 - y_true) * (1 - p)
        w = y_true * alpha + (1 - y_true) * (1 - alpha)
        return -tf.reduce_mean(w * tf.pow(1 - pt, gamma) * tf.math.log(pt), axis=-1)
    return focal_loss_fixed
# %%
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(10, activation='relu'), keras.layers.Dense(1, activation='sigmoid')])
model.compile(keras.optimizers.Adam(0.01), loss=focal_loss(GAMMA, ALPHA), metrics=['accuracy'])
stage1 = model.fit(X_fit, y_fit, validation_data=(X_hold, y_hold), epochs=2, verbose=0)
model.save(CKPT)
# %%
del model
keras.backend.clear_session()
# %%
# stage 2: carry on from the checkpoint
model = keras.models.load_model(CKPT)
start_loss = model.evaluate(X_hold, y_hold, verbose=0)[0]
stage2 = model.fit(X_fit, y_fit, validation_data=(X_hold, y_hold), initial_epoch=2, epochs=4, verbose=0)
# %% repair
# stage 2: carry on from the checkpoint
model = keras.models.load_model(CKPT, custom_objects={'focal_loss_fixed': focal_loss(GAMMA, ALPHA)})
start_loss = model.evaluate(X_hold, y_hold, verbose=0)[0]
stage2 = model.fit(X_fit, y_fit, validation_data=(X_hold, y_hold), initial_epoch=2, epochs=4, verbose=0)
# %% check
assert stage2.epoch == [2, 3] and abs(float(model.optimizer.learning_rate) - .01) < 1e-7
assert abs(start_loss - stage1.history['val_loss'][-1]) < 1e-5, 'other weights, or another gamma or alpha'
