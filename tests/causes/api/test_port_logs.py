from ports import Port, diagnose
from scenarios import each

PORTS = {
    "keys put together in a helper": Port(
        """
        def plot_history(h):
            out = []
            for m in ['loss', 'acc']:
                out.append((h.history[m], h.history['val_' + m]))
            out.append(h.history['lr'])
            return out
        --
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1, activation='sigmoid')])
        model.compile('adam', 'binary_crossentropy', metrics=['accuracy'])
        history = model.fit(
            X, y, validation_split=0.25, epochs=2, verbose=0, callbacks=[keras.callbacks.ReduceLROnPlateau()]
        )
        _w = model.get_weights()[0].copy()
        --
        curves = plot_history(history)
        """,
        """
        assert (
            len(curves) == 3
            and curves[1][1] == history.history['val_accuracy']
            and np.array_equal(_w, model.get_weights()[0])
        )
        """,
        "api.misuse",
        keras=None,
    ),
    "a metric numbered anew in each fold": Port(
        """
        def build():
            m = keras.Sequential([layers.Input((4,)), layers.Dense(1, activation='sigmoid')])
            m.compile('adam', 'binary_crossentropy', metrics=[keras.metrics.AUC()])
            return m
        --
        scores = []
        for fold, (tr, va) in enumerate(folds(3)):
            model = build()
            h = model.fit(X[tr], y[tr], validation_data=(X[va], y[va]), epochs=1, verbose=0)
            scores.append(max(h.history['val_auc']))
        """,
        "assert len(scores) == 3",
        "api.misuse",
        keras=None,
    ),
    "a numbered metric read through a variable called key": Port(
        """
        keras.metrics.Recall()
        key = 'recall'
        --
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1, activation='sigmoid')])
        model.compile('adam', 'binary_crossentropy', metrics=[keras.metrics.AUC(), keras.metrics.Recall()])
        h = model.fit(X, y, verbose=0)
        curves = [h.history[key], keras.metrics.Recall()]
        """,
        "assert curves[0] is next(curve for name, curve in h.history.items() if name.startswith('recall'))",
        "api.misuse",
        keras=None,
    ),
    "a plain dict from a history": Port(
        """
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        model.compile('adam', 'mse', metrics=['acc'])
        hs = [model.fit(X, y, validation_split=0.2, verbose=0).history for _ in range(2)]
        --
        def curve(h, metric):
            return h[metric] + h[f'val_{metric}']
        out = [curve(h, 'accuracy') for h in hs]
        """,
        "assert len(out) == 2",
        "api.misuse",
        keras=None,
    ),
    "the columns of a table": Port(
        """
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        model.compile('adam', 'mse', metrics=['mean_absolute_error', keras.metrics.RootMeanSquaredError()])
        history = model.fit(X, y, validation_split=0.2, epochs=2, verbose=0)
        --
        hist = pd.DataFrame(history.history)
        a = hist['mae'].min()
        b = hist.val_mae.min()
        c = hist.loc[:, ['rmse', 'val_rmse']]
        """,
        "assert c.shape == (2, 2)",
        "api.misuse",
        keras=None,
    ),
    "a monitor on a numbered metric": Port(
        """
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        model.compile('adam', 'mse', metrics=[keras.metrics.Precision(), keras.metrics.Recall()])
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1, activation='sigmoid')])
        model.compile('adam', 'mse', metrics=[keras.metrics.Precision(), keras.metrics.Recall()])
        --
        es = keras.callbacks.EarlyStopping(monitor='val_recall', patience=2)
        h = model.fit(X, y, validation_split=0.3, callbacks=[es], verbose=0)
        p = h.history['precision']
        """,
        "assert es.monitor in h.history",
        "api.misuse",
    ),
    "one metric for three outputs": Port(
        """
        def build():
            i = keras.Input((4,))
            h = layers.Dense(4)(i)
            heads = [layers.Dense(3, activation='softmax', name=n)(h) for n in ('root', 'vowel', 'consonant')]
            m = keras.Model(i, heads)
            m.compile('adam', loss='sparse_categorical_crossentropy', metrics=['accuracy'])
            return m
        model = build()
        --
        rl = keras.callbacks.ReduceLROnPlateau(monitor='val_root_acc')
        es = keras.callbacks.EarlyStopping(monitor='val_vowel_accuracy', patience=3)
        history = model.fit(X, [y3, y3, y3], validation_split=0.25, epochs=2, callbacks=[rl, es], verbose=0)
        a = history.history['val_consonant_accuracy']
        """,
        "assert len(a) == 2 and rl.monitor in history.history",
    ),
    "metric objects for two outputs": Port(
        """
        i = keras.Input((4,))
        model = keras.Model(
            i,
            [layers.Dense(1, name='a', activation='sigmoid')(i), layers.Dense(1, name='b', activation='sigmoid')(i)],
        )
        METRICS = ['accuracy', keras.metrics.AUC(name='auc'), keras.metrics.Precision(name='precision')]
        model.compile('adam', loss={'a': 'binary_crossentropy', 'b': 'binary_crossentropy'}, metrics=METRICS)
        --
        history = model.fit(X, {'a': y, 'b': 1 - y}, verbose=0)
        """,
        "assert {'a_auc', 'b_auc', 'a_accuracy', 'b_precision'} <= set(history.history), history.history",
    ),
    "metrics that evaluate refuses": Port(
        """
        i = keras.Input((4,))
        model = keras.Model(
            i, [layers.Dense(1, name='a')(i), layers.Dense(1, name='b')(i), layers.Dense(1, name='c')(i)]
        )
        model.compile(optimizer='adam', loss='mse', metrics=[keras.metrics.RootMeanSquaredError(), 'mae'])
        --
        r = model.evaluate(X, [y, y, y], verbose=0, return_dict=True)
        """,
        "assert 'c_mae' in r",
    ),
    "monitors on outputs": Port(
        """
        i = keras.Input((4,))
        model = keras.Model(
            i, {'age': layers.Dense(1, name='age')(i), 'sex': layers.Dense(1, name='sex', activation='sigmoid')(i)}
        )
        model.compile('adam', {'age': 'mse', 'sex': 'binary_crossentropy'}, metrics={'age': 'mae', 'sex': 'accuracy'})
        --
        cbs = [
            keras.callbacks.EarlyStopping(monitor='val_age_mae', patience=3),
            keras.callbacks.ModelCheckpoint('m.keras', monitor='val_sex_acc', save_best_only=True),
        ]
        h = model.fit(X, {'age': y, 'sex': y}, validation_split=0.3, epochs=2, callbacks=cbs, verbose=0)
        """,
        "assert cbs[0]._is_improvement(1.0, 2.0) and cbs[1].monitor in h.history and cbs[1]._is_improvement(2.0, 1.0)",
        "api.misuse",
    ),
    "a monitor among options": Port(
        """
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        def r2(t, p):
            return 1 - tf.reduce_mean((tf.cast(t, p.dtype) - p[:, 0]) ** 2)
        model.compile('adam', 'mse', metrics=[r2, keras.metrics.RootMeanSquaredError()])
        cfg = dict(monitor='val_r2', patience=3)
        cbs = [
            keras.callbacks.EarlyStopping(**cfg),
            keras.callbacks.ModelCheckpoint('b.keras', monitor='val_r2', save_best_only=True),
        ]
        --
        h = model.fit(X, y, validation_split=0.2, epochs=2, callbacks=cbs, verbose=0)
        v = h.history['val_rmse']
        """,
        "assert all(c._is_improvement(2.0, 1.0) for c in cbs)",
        "api.misuse",
    ),
    "a metric class": Port(
        """
        class F1(keras.metrics.Metric):
            def __init__(self, name='f1', **kw):
                super().__init__(name=name, **kw)
                self.p, self.r = keras.metrics.Precision(), keras.metrics.Recall()
                self.n = self.add_weight('n', initializer='zeros')
            def update_state(self, t, p, sample_weight=None):
                self.p.update_state(t, p)
                self.r.update_state(t, p)
                self.n.assign_add(1.0)
            def result(self):
                return 2 * self.p.result() * self.r.result() / (self.p.result() + self.r.result() + 1e-7)
            def reset_states(self):
                self.p.reset_states()
                self.r.reset_states()
                self.n.assign(0.0)
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1, activation='sigmoid')])
        --
        model.compile('adam', 'binary_crossentropy', metrics=[F1()])
        es = keras.callbacks.EarlyStopping(monitor='val_f1', patience=3)
        h = model.fit(X, y, validation_split=0.3, epochs=2, callbacks=[es], verbose=0)
        """,
        "assert len(h.history['val_f1']) == 2 and es._is_improvement(2.0, 1.0)",
    ),
    "a callback that keeps its model": Port(
        """
        class RocAuc(keras.callbacks.Callback):
            def __init__(self, model, data):
                self.model = model
                self.X, self.y = data
            def on_epoch_end(self, epoch, logs={}):
                logs['roc'] = float(keras.metrics.AUC(from_logits=True)(self.y, self.model(self.X)[:, 0]))
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        model.compile('sgd', 'mse')
        --
        es = keras.callbacks.EarlyStopping(monitor='roc', patience=3)
        h = model.fit(X, y, epochs=2, callbacks=[RocAuc(model, (X, y)), es], verbose=0)
        """,
        "assert len(h.history['roc']) == 2 and es._is_improvement(2.0, 1.0)",
    ),
    "a callback that sets the rate": Port(
        """
        import keras.backend as K
        class CyclicLR(keras.callbacks.Callback):
            def __init__(self, base):
                super().__init__()
                self.base, self.rates = base, []
            def on_train_batch_end(self, batch, logs=None):
                self.rates.append(K.get_value(self.model.optimizer.lr))
                K.set_value(self.model.optimizer.lr, self.base * (1 + len(self.rates)))
        class Stop(keras.callbacks.Callback):
            def on_epoch_end(self, epoch, logs={}):
                if logs.get('acc') > 2:
                    self.model.stop_training = True
        --
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        model.compile('sgd', 'mse', metrics=['accuracy'])
        clr = CyclicLR(0.001)
        --
        h = model.fit(X, y, epochs=2, callbacks=[clr, Stop()], verbose=0)
        """,
        "assert np.allclose(clr.rates, [0.01, 0.002, 0.003, 0.004]), clr.rates",
    ),
    "a scheduler that returns a tensor": Port(
        """
        def scheduler(epoch, lr):
            if epoch < 1:
                return lr
            return lr * tf.math.exp(-0.1)
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        model.compile(keras.optimizers.SGD(0.1), 'mse')
        --
        h = model.fit(X, y, epochs=3, callbacks=[keras.callbacks.LearningRateScheduler(scheduler)], verbose=0)
        lrs = h.history['lr']
        """,
        "assert len(lrs) == 3 and np.isclose(lrs[-1], 0.1 * np.exp(-0.2))",
        "api.misuse",
    ),
    "a schedule and a plateau callback from helpers": Port(
        """
        def get_callbacks():
            return [
                keras.callbacks.EarlyStopping(patience=9),
                keras.callbacks.ReduceLROnPlateau(monitor='val_loss', patience=1, min_delta=9),
                keras.callbacks.CSVLogger('l.csv'),
            ]
        def get_opt():
            return keras.optimizers.Adam(learning_rate=keras.optimizers.schedules.CosineDecay(0.01, 100))
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        model.compile(get_opt(), 'mse')
        --
        h = model.fit(X, y, validation_split=0.2, epochs=4, callbacks=get_callbacks(), verbose=0)
        """,
        "assert len(h.history['loss']) == 4 and os.path.exists('l.csv')",
        "api.misuse",
    ),
    "weights when a class has no samples": Port(
        """
        from sklearn.utils.class_weight import compute_class_weight
        labels = np.where(y3 == 1, 3, y3)
        labels[:20] = 0
        cw = compute_class_weight('balanced', classes=np.unique(labels), y=labels)
        model = keras.Sequential([layers.Input((4,)), layers.Dense(4, activation='softmax')])
        model.compile(keras.optimizers.SGD(0.0), 'sparse_categorical_crossentropy')
        --
        h = model.fit(X, labels, class_weight=cw, batch_size=48, verbose=0)
        """,
        """
        w = dict(zip(np.unique(labels), cw))
        assert np.isclose(
            h.history['loss'][0],
            model.evaluate(X, labels, sample_weight=np.array([w[k] for k in labels]), batch_size=48, verbose=0),
            rtol=1e-3,
        )
        """,
        "api.misuse",
    ),
    "weights from a sorted count": Port(
        """
        df = pd.DataFrame({'t': y3})
        cw = len(df) / df.t.value_counts()
        model = keras.Sequential([layers.Input((4,)), layers.Dense(3, activation='softmax')])
        model.compile('adam', 'sparse_categorical_crossentropy')
        --
        h = model.fit(X, y3, class_weight=cw.sort_index().values, verbose=0)
        """,
        "assert len(h.history['loss']) == 1",
        "api.misuse",
    ),
    "weights and an appended callback": Port(
        """
        from sklearn.utils import class_weight
        cw = class_weight.compute_class_weight('balanced', classes=np.unique(y3), y=y3)
        def run(weights):
            m = keras.Sequential([layers.Input((4,)), layers.Dense(3, activation='softmax')])
            m.compile(
                keras.optimizers.Adam(keras.optimizers.schedules.ExponentialDecay(0.01, 9, 0.9)),
                'sparse_categorical_crossentropy',
            )
            cbs = []
            cbs.append(keras.callbacks.ReduceLROnPlateau('loss', patience=1, min_delta=9))
            return m.fit(X, y3, class_weight=weights, callbacks=cbs, epochs=3, verbose=0)
        --
        h = run(list(cw))
        """,
        "assert len(h.history['loss']) == 3",
        "api.misuse",
    ),
}


@each(PORTS)
def test_one_fix_ports_it(notebook, scenario):
    scenario.play(notebook)


def test_another_metric_does_not_stand_in_for_a_missing_one(notebook):
    found = diagnose(
        notebook,
        """
        model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
        model.compile('sgd', 'mse', metrics=['mse'])
        history = model.fit(X, y, verbose=0)
        --
        history.history['rmse']
        """,
        keras=None,
    )
    assert (found.cause, found.fixes) == ("api.misuse", [])


def test_a_direction_that_the_name_does_not_show_is_a_guess(notebook):
    found = diagnose(
        notebook,
        """
        def leaderboard(y_true, y_pred):
            return tf.reduce_mean(y_pred)
        model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
        model.compile('sgd', 'mse', metrics=[leaderboard])
        --
        model.fit(X, y, callbacks=[keras.callbacks.EarlyStopping('leaderboard')], verbose=0)
        """,
    )
    assert found.fixes[0].grade == "guess"


def test_weights_in_order_of_frequency_are_a_guess(notebook):
    found = diagnose(
        notebook,
        """
        model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
        model.compile('sgd', 'mse')
        weights = 1 / pd.Series(y).value_counts().values
        --
        model.fit(X, y, class_weight=weights, verbose=0)
        """,
    )
    assert found.fixes[0].grade == "guess"
