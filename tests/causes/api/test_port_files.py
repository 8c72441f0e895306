from ports import Port, diagnose
from scenarios import each

PORTS = {
    "a checkpoint's template, monitor and listing": Port(
        """
        class CFG:
            out = 'ckpt'
            monitor = 'val_acc'
            lr = 1e-2
        os.makedirs(CFG.out, exist_ok=True)
        --
        def get_model():
            m = keras.Sequential(
                [layers.Dense(4, input_dim=4, activation='relu'), layers.Dense(3, activation='softmax')]
            )
            m.compile(keras.optimizers.Adam(CFG.lr), 'sparse_categorical_crossentropy', metrics=['accuracy'])
            return m
        model = get_model()
        --
        filepath = os.path.join(CFG.out, 'weights-{epoch:02d}-{val_acc:.2f}.hdf5')
        checkpoint = keras.callbacks.ModelCheckpoint(
            filepath, monitor=CFG.monitor, verbose=0, save_best_only=True, mode='max'
        )
        es = keras.callbacks.EarlyStopping(monitor=CFG.monitor, patience=3)
        history = model.fit(X, y3, validation_split=0.25, epochs=2, callbacks=[checkpoint, es], verbose=0)
        best = keras.models.load_model(sorted(glob.glob(CFG.out + '/*.hdf5'))[-1])
        hist = pd.DataFrame(history.history)
        top = hist[['acc', 'val_acc']].max()
        """,
        """
        assert (
            checkpoint.monitor == es.monitor == 'val_accuracy'
            and best.predict(X, verbose=0).shape == (48, 3)
            and len(top) == 2
        )
        """,
    ),
    "pathlib paths in a fold loop": Port(
        """
        from pathlib import Path
        class CFG:
            name = 'effb0'
            out = Path('outputs')
            folds = 2
        CFG.out.mkdir(exist_ok=True)
        def make():
            m = keras.Sequential([layers.Input((4,)), layers.Dense(1, activation='sigmoid')])
            m.compile('adam', 'binary_crossentropy', metrics=[keras.metrics.AUC()])
            return m
        --
        oof = np.zeros(48)
        best = []
        for fold, (tr, va) in enumerate(folds(CFG.folds)):
            tf.keras.backend.clear_session()
            model = make()
            ckpt = keras.callbacks.ModelCheckpoint(
                str(CFG.out / f'{CFG.name}_fold{fold}.h5'),
                monitor='val_auc',
                mode='max',
                save_best_only=True,
                save_weights_only=True,
            )
            hist = model.fit(X[tr], y[tr], validation_data=(X[va], y[va]), epochs=2, callbacks=[ckpt], verbose=0)
            best.append(np.max(hist.history['val_auc']))
            model.load_weights(CFG.out / f'{CFG.name}_fold{fold}.h5')
            oof[va] = model.predict(X[va], verbose=0)[:, 0]
        preds = []
        for w in sorted(CFG.out.glob('*.h5')):
            model.load_weights(w)
            preds.append(model.predict(X, verbose=0))
        """,
        "assert len(preds) == 2 and len(best) == 2 and (oof > 0).all()",
    ),
    "a constant without an ending": Port(
        """
        checkpoint_filepath = 'tmp/checkpoint'
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        def run_experiment(model):
            model.compile('adam', 'mse')
            cb = keras.callbacks.ModelCheckpoint(
                checkpoint_filepath, monitor='val_loss', save_best_only=True, save_weights_only=True
            )
            h = model.fit(X, y, validation_split=0.2, epochs=2, callbacks=[cb], verbose=0)
            model.load_weights(checkpoint_filepath)
            return h
        --
        history = run_experiment(model)
        """,
        "model.load_weights(checkpoint_filepath)",
    ),
    "two whole checkpoints": Port(
        """
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        model.compile('adam', 'mse')
        weight_path = '{}_weights.best.hdf5'.format('xray')
        --
        checkpoint = keras.callbacks.ModelCheckpoint(weight_path, monitor='val_loss', save_best_only=True, mode='min')
        other = keras.callbacks.ModelCheckpoint('best_model', save_best_only=True, save_format='tf')
        model.fit(X, y, validation_split=0.2, epochs=2, callbacks=[checkpoint, other], verbose=0)
        model.load_weights(weight_path)
        m2 = keras.models.load_model('best_model')
        """,
        "assert np.allclose(m2(X), model(X))",
    ),
    "a load in a helper that has not run": Port(
        """
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        model.compile('adam', 'mse')
        def train_fold(k):
            m = keras.models.clone_model(model)
            m.compile('adam', 'mse')
            m.fit(X, y, epochs=2, verbose=0)
            _n.append(k)
            m.save_weights(f'{OUT}/model_{k}.h5')
            return m.predict(X, verbose=0)
        def infer(k):
            model.load_weights(os.path.join(OUT, 'model_{}.h5'.format(k)))
            return model.predict(X, verbose=0)
        OUT = 'out'
        os.makedirs(OUT, exist_ok=True)
        _n = []
        --
        oof = [train_fold(k) for k in range(2)]
        """,
        "assert np.allclose(infer(1), oof[1]) and np.allclose(infer(0), oof[0])",
    ),
    "the latest checkpoint": Port(
        """
        def create_model():
            m = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
            m.compile('adam', 'mse')
            return m
        --
        checkpoint_path = 'training_2/cp-{epoch:04d}.ckpt'
        checkpoint_dir = os.path.dirname(checkpoint_path)
        cp = tf.keras.callbacks.ModelCheckpoint(filepath=checkpoint_path, save_weights_only=True)
        model = create_model()
        model.save_weights(checkpoint_path.format(epoch=0))
        model.fit(X, y, epochs=2, callbacks=[cp], verbose=0)
        latest = tf.train.latest_checkpoint(checkpoint_dir)
        m2 = create_model()
        m2.load_weights(latest)
        """,
        "assert np.allclose(m2(X), model(X))",
    ),
    "a folder and a checkpoint": Port(
        """
        MODEL_DIR = 'models/my_model'
        os.makedirs('models', exist_ok=True)
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        model.compile('adam', 'mse')
        model.fit(X, y, verbose=0)
        _p = model.predict(X, verbose=0)
        --
        model.save(MODEL_DIR)
        model.save_weights('models/w.ckpt')
        restored = tf.keras.models.load_model(MODEL_DIR)
        restored.load_weights('models/w.ckpt')
        p = restored.predict(X, verbose=0)
        """,
        "assert np.allclose(p, _p)",
    ),
    "a folder that does not exist": Port(
        """
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        model.compile('adam', 'mse')
        model.fit(X, y, verbose=0)
        --
        model.save('saved_model/my_model')
        new_model = tf.keras.models.load_model('saved_model/my_model')
        """,
        "assert np.allclose(new_model(X), model(X))",
    ),
    "a model to be served": Port(
        """
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        model.compile('adam', 'mse')
        model.fit(X, y, verbose=0)
        import shutil
        --
        model.save('saved_model/1')
        shutil.make_archive('export', 'zip', 'saved_model')
        served = tf.saved_model.load('saved_model/1')
        """,
        "assert os.path.exists('export.zip') and served.signatures",
    ),
    "a custom layer that a SavedModel held": Port(
        """
        class Scale(layers.Layer):
            def __init__(self, k):
                super().__init__()
                self.k = k
            def call(self, x):
                return x * self.k
        model = keras.Sequential([layers.Input((4,)), Scale(3.0), layers.Dense(1)])
        model.compile('adam', 'mse')
        model.fit(X, y, verbose=0)
        _p = model.predict(X, verbose=0)
        --
        model.save('final_model')
        loaded = tf.keras.models.load_model('final_model')
        p = loaded.predict(X, verbose=0)
        """,
        "assert np.allclose(p, _p)",
    ),
    "an agent's save and load": Port(
        """
        class Agent:
            def __init__(self):
                self.learning_rate = 0.01
                self.model = self._build()
                self.target = self._build()
            def _build(self):
                m = keras.Sequential()
                m.add(layers.Dense(4, input_dim=4))
                m.add(layers.Dense(2))
                m.compile(loss='mse', optimizer=keras.optimizers.Adam(lr=self.learning_rate))
                return m
            def save(self, name):
                self.model.save_weights(name)
            def load(self, name):
                self.model.load_weights(name)
        --
        agent = Agent()
        agent.model.fit(X, X[:, :2], verbose=0)
        agent.save('dqn.h5')
        agent.load('dqn.h5')
        """,
        "assert len(glob.glob('dqn*')) == 1",
    ),
    "a callback that saves": Port(
        """
        class SaveBest(keras.callbacks.Callback):
            def __init__(self, path):
                super().__init__()
                self.path = path
            def on_epoch_end(self, epoch, logs=None):
                if logs['val_acc'] >= 0:
                    self.model.save_weights(self.path)
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        model.compile('adam', 'mse', metrics=['accuracy'])
        --
        model.fit(X, y, validation_split=0.2, epochs=2, callbacks=[SaveBest('best.h5')], verbose=0)
        model.load_weights('best.h5')
        """,
        "assert len(glob.glob('best*')) == 1",
        "api.misuse",
    ),
    "two old files": Port(
        """
        import h5py, json
        m = keras.Sequential([layers.Input((4, 1)), layers.LSTM(2), layers.Dense(1)])
        m.compile('adam', 'mse')
        m.fit(X[..., None], y, verbose=0)
        m.save('old.h5')
        with h5py.File('old.h5', 'r+') as f:
            f.attrs['model_config'] = f.attrs['model_config'].replace(
                '"go_backwards"', '"time_major": false, "go_backwards"'
            )
        import shutil
        shutil.copy('old.h5', 'old2.h5')
        --
        model = keras.models.load_model('old.h5')
        model2 = keras.models.load_model('old2.h5')
        c = model.predict_proba(X[..., None]) + model2.predict(X[..., None])
        """,
        "assert np.allclose(c, 2 * m(X[..., None]), atol=1e-6)",
    ),
    "training on from an H5 file": Port(
        """
        m = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        m.compile(keras.optimizers.Adam(0.02), 'mse')
        m.fit(X, y, verbose=0)
        m.save('old.h5')
        --
        model = keras.models.load_model('old.h5')
        print(model.optimizer.lr)
        h = model.fit(X, y, initial_epoch=1, epochs=2, verbose=0)
        """,
        "assert len(h.history['loss']) == 1",
    ),
    "two loads with other objects": Port(
        """
        def dice_loss(t, p):
            return tf.reduce_mean((tf.cast(t, p.dtype) - p[:, 0]) ** 2)
        class Scale(layers.Layer):
            def __init__(self, k=1.0):
                super(Scale, self).__init__()
                self.k = k
            def call(self, x):
                return x * self.k
        a = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        a.compile('adam', dice_loss)
        a.fit(X, y, verbose=0)
        a.save('a.keras')
        b = keras.Sequential([layers.Input((4,)), Scale(3.0), layers.Dense(1)])
        b.compile('adam', dice_loss)
        b.fit(X, y, verbose=0)
        b.save('b.keras')
        --
        m1 = keras.models.load_model('a.keras')
        m2 = keras.models.load_model('b.keras')
        p = m1.predict(X, verbose=0) + m2.predict(X, verbose=0)
        """,
        "assert np.allclose(p, a(X) + b(X), atol=1e-5)",
        "api.custom-object",
        keras=None,
    ),
    "a layer that takes only a name": Port(
        """
        class Emb(layers.Layer):
            def __init__(self, n, d, name=None):
                super().__init__(name=name)
                self.e = layers.Embedding(n, d)
                self.n, self.d = n, d
            def call(self, x):
                return self.e(x)
            def get_config(self):
                return {**super().get_config(), 'n': self.n, 'd': self.d}
        def swish2(x):
            return 2 * x
        m = keras.Sequential([layers.Input((6,)), Emb(20, 3), layers.Flatten(), layers.Dense(1, activation=swish2)])
        m.compile('adam', 'mse')
        m.fit(seqs, y, verbose=0)
        m.save('m.h5')
        --
        def load(p):
            return keras.models.load_model(p, compile=False)
        again = load('m.h5')
        """,
        "assert np.allclose(again(seqs), m(seqs))",
        "api.custom-object",
    ),
    "an H5 file's own metric": Port(
        """
        def rmse(t, p):
            return tf.sqrt(tf.reduce_mean((tf.cast(t, p.dtype) - p[:, 0]) ** 2))
        m = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        m.compile('adam', 'mean_squared_error', metrics=[rmse])
        m.fit(X, y, verbose=0)
        m.save('best.h5')
        --
        def score(path):
            model = keras.models.load_model(path)
            return model.evaluate(X, y, verbose=0)
        s = score('best.h5')
        """,
        "assert np.allclose(s, m.evaluate(X, y, verbose=0))",
        "api.custom-object",
    ),
    "evaluating what was loaded uncompiled": Port(
        """
        m = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        m.compile('adam', 'mse', metrics=['mae'])
        m.fit(X, y, verbose=0)
        m.save('m.keras')
        --
        best = keras.models.load_model('m.keras', compile=False)
        s = best.evaluate(X, y, verbose=0)
        """,
        "assert np.allclose(s, m.evaluate(X, y, verbose=0))",
        "api.misuse",
        keras=None,
    ),
    "a name whose new ending is taken": Port(
        """
        import pathlib
        pathlib.Path('net.keras').write_text('released')
        m = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        --
        m.save('net')
        again = keras.models.load_model('net')
        """,
        "assert pathlib.Path('net.keras').read_text() == 'released' and np.allclose(again(X), m(X))",
    ),
    "a file that holds the only settings": Port(
        """
        m = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        m.compile('adam', 'mse', metrics=['mae'])
        m.save('m.keras')
        __import__('os').rename('m.keras', 'best.keras')
        other = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        other.compile('adam', 'huber')
        --
        best = keras.models.load_model('best.keras', compile=False)
        s = best.evaluate(X, y, verbose=0)
        """,
        "assert np.allclose(s, m.evaluate(X, y, verbose=0))",
        "api.misuse",
        keras=None,
    ),
}


@each(PORTS)
def test_one_fix_ports_it(notebook, scenario):
    scenario.play(notebook)


def test_a_setting_that_the_file_lacks_makes_the_load_a_guess(notebook):
    found = diagnose(
        notebook,
        """
        class Power(keras.losses.Loss):
            def __init__(self, power=2.0, **kwargs):
                super().__init__(**kwargs)
                self.power = power
            def call(self, y_true, y_pred):
                return tf.abs(y_true - y_pred) ** self.power
        model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
        model.compile('sgd', Power(3.0))
        model.save('best.keras')
        --
        score = keras.models.load_model('best.keras').evaluate(X, y)
        """,
    )
    assert found.fixes[0].grade == "guess" and "`Power(power=)`" in found.text
