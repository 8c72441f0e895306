# cause: none
# silent: yes
# %%
import numpy as np, pandas as pd, tensorflow as tf, keras
from keras import layers
keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
from sklearn.model_selection import StratifiedKFold
import gc
df = pd.DataFrame(rng.normal(size=(120, 4)), columns=list('abcd'))
df['target'] = np.digitize(df.a, [-.4, .4]) + 1
df['oof'] = np.nan
# %%
for fold, (tr, va) in enumerate(StratifiedKFold(3, shuffle=True, random_state=0).split(df, df.target)):
    keras.backend.clear_session()
    X, y = df[list('abcd')].values, df.target.values - 1
    model = keras.Sequential([keras.Input((4,)), layers.Dense(3, activation='softmax')])
    model.compile(keras.optimizers.Adam(.1), 'sparse_categorical_crossentropy')
    model.fit(X[tr], y[tr], validation_data=(X[va], y[va]), epochs=4, verbose=0,
              callbacks=[keras.callbacks.ModelCheckpoint(f'fold{fold}.keras', save_best_only=True)])
    model = keras.models.load_model(f'fold{fold}.keras')
    df.loc[va, 'oof'] = model.predict(X[va], verbose=0).argmax(1) + 1
    del model, X, y; gc.collect()
print((df.oof == df.target).mean())
