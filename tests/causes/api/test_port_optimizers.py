from ports import Port
from scenarios import each

PORTS = {
    "one for three models": Port(
        """
        opt = keras.optimizers.Adam(0.02)
        def make(n):
            m = keras.Sequential([layers.Input((4,)), layers.Dense(n), layers.Dense(1)])
            m.compile(optimizer=opt, loss='mse')
            return m
        m1 = make(2)
        m1.fit(X, y, verbose=0)
        _w = m1.get_weights()[0].copy()
        --
        m2 = make(3)
        h = m2.fit(X, y, verbose=0)
        m3 = make(4)
        h3 = m3.fit(X, y, verbose=0)
        """,
        "assert np.array_equal(_w, m1.get_weights()[0]) and abs(float(m3.optimizer.learning_rate) - 0.02) < 1e-6",
        "api.misuse",
        keras=None,
    ),
    "layers unfrozen at a lower rate": Port(
        """
        base = keras.Sequential([layers.Input((4,)), layers.Dense(4)])
        base.trainable = False
        model = keras.Sequential([layers.Input((4,)), base, layers.Dense(1)])
        optimizer = keras.optimizers.Adam(0.02)
        model.compile(optimizer, 'mse')
        model.fit(X, y, verbose=0)
        _b = base.get_weights()[0].copy()
        _id = id(model)
        --
        base.trainable = True
        optimizer.learning_rate = 1e-3
        model.compile(optimizer, 'mse')
        history = model.fit(X, y, verbose=0)
        """,
        """
        assert (
            _id == id(model)
            and not np.array_equal(_b, base.get_weights()[0])
            and abs(float(model.optimizer.learning_rate) - 1e-3) < 1e-7
        )
        """,
        "api.misuse",
    ),
    "a default argument whose rate is lowered": Port(
        """
        def build(optimizer=keras.optimizers.Adam(0.05)):
            m = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
            m.compile(optimizer, 'mse')
            return m
        --
        res = []
        for tr, va in folds(3):
            model = build()
            model.fit(
                X[tr],
                y[tr],
                epochs=3,
                verbose=0,
                callbacks=[keras.callbacks.ReduceLROnPlateau('loss', patience=1, min_delta=99)],
            )
            res.append(float(model.optimizer.learning_rate))
        """,
        "assert len(res) == 3 and np.allclose(res, res[0]), res",
        "api.misuse",
        keras=None,
    ),
    "a dict of them in a sweep": Port(
        """
        optimizers = {'adam': keras.optimizers.Adam(0.01), 'sgd': keras.optimizers.SGD(0.01, momentum=0.9)}
        results = {}
        --
        for width in (2, 3):
            for name, opt in optimizers.items():
                m = keras.Sequential([layers.Input((4,)), layers.Dense(width), layers.Dense(1)])
                m.compile(optimizer=opt, loss='mse')
                results[width, name] = m.fit(X, y, verbose=0).history['loss'][0]
        """,
        "assert len(results) == 4 and m.optimizer.momentum == 0.9",
        "api.misuse",
    ),
    "one for both halves of a GAN": Port(
        """
        G = keras.Sequential([layers.Input((2,)), layers.Dense(4)])
        D = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        optimizer = keras.optimizers.Adam(1e-2)
        _g, _d = G.get_weights()[0].copy(), D.get_weights()[0].copy()
        --
        @tf.function
        def train_step(real):
            with tf.GradientTape(persistent=True) as tape:
                f = D(G(tf.random.normal((48, 2))))
                gl = -tf.reduce_mean(f)
                dl = tf.reduce_mean(f) - tf.reduce_mean(D(real))
            optimizer.apply_gradients(zip(tape.gradient(gl, G.trainable_variables), G.trainable_variables))
            optimizer.apply_gradients(zip(tape.gradient(dl, D.trainable_variables), D.trainable_variables))
        --
        for epoch in range(2):
            train_step(X)
        """,
        "assert not np.array_equal(_g, G.get_weights()[0]) and not np.array_equal(_d, D.get_weights()[0])",
        "api.misuse",
        keras=None,
    ),
    "a frozen discriminator": Port(
        """
        from keras.optimizers import Adam
        D = keras.Sequential([layers.Input((4,)), layers.Dense(1, activation='sigmoid')])
        G = keras.Sequential([layers.Input((2,)), layers.Dense(4)])
        _d, _g = D.get_weights()[0].copy(), G.get_weights()[0].copy()
        --
        optimizer = Adam(lr=0.01, beta_1=0.5)
        D.compile(loss='binary_crossentropy', optimizer=optimizer)
        D.trainable = False
        z = keras.Input((2,))
        combined = keras.Model(z, D(G(z)))
        combined.compile(loss='binary_crossentropy', optimizer=optimizer)
        for step in range(2):
            noise = rng.normal(size=(48, 2))
            D.train_on_batch(X, np.ones((48, 1)))
            D.train_on_batch(G.predict(noise, verbose=0), np.zeros((48, 1)))
            _before = D.get_weights()[0].copy()
            combined.train_on_batch(noise, np.ones((48, 1)))
        """,
        """
        assert (
            not np.array_equal(_d, D.get_weights()[0])
            and not np.array_equal(_g, G.get_weights()[0])
            and np.array_equal(_before, D.get_weights()[0])
        )
        """,
    ),
    "a tape loop over folds": Port(
        """
        optimizer = keras.optimizers.Adam(1e-2)
        def train_step(model, x, t):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((model(x)[:, 0] - t) ** 2)
            optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))
            return float(loss)
        --
        out = []
        for tr, va in folds(3):
            net = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
            out.append([train_step(net, X[tr], y[tr]) for _ in range(2)])
        """,
        "assert len(out) == 3 and int(optimizer.iterations) == 2",
        "api.misuse",
        keras=None,
    ),
    "a traced step for each width": Port(
        """
        def mk(n):
            return keras.Sequential([layers.Input((4,)), layers.Dense(n), layers.Dense(1)])
        optimizer = keras.optimizers.Adam(0.01)
        @tf.function
        def step(model, x):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(model(x) ** 2)
            optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
            return loss
        --
        res = {}
        for n in (2, 4, 8):
            model = mk(n)
            res[n] = [float(step(model, X)) for _ in range(2)]
        """,
        "assert len(res) == 3 and int(optimizer.iterations) == 2",
        "api.misuse",
    ),
    "a second model in a later cell": Port(
        """
        def mk(n):
            return keras.Sequential([layers.Input((4,)), layers.Dense(n), layers.Dense(1)])
        model = mk(2)
        optimizer = keras.optimizers.RMSprop(0.01)
        def train(model, epochs):
            for _ in range(epochs):
                with tf.GradientTape() as tape:
                    loss = tf.reduce_mean(model(X) ** 2)
                grads = tape.gradient(loss, model.trainable_variables)
                optimizer.apply_gradients(zip(grads, model.trainable_variables))
            return float(loss)
        l1 = train(model, 2)
        _w = model.get_weights()[0].copy()
        --
        big = mk(8)
        l2 = train(big, 3)
        """,
        "assert np.array_equal(_w, model.get_weights()[0]) and int(optimizer.iterations) == 3",
        "api.misuse",
        keras=None,
    ),
    "loss scaling": Port(
        """
        from tensorflow.keras import mixed_precision
        mixed_precision.set_global_policy('mixed_float16')
        model = keras.Sequential([layers.Input((4,)), layers.Dense(4), layers.Dense(1, dtype='float32')])
        optimizer = mixed_precision.LossScaleOptimizer(keras.optimizers.SGD(0.05), initial_scale=128.0)
        loss_object = keras.losses.MeanSquaredError()
        ds = tf.data.Dataset.from_tensor_slices((X, y.astype('float32'))).batch(16)
        train_loss = keras.metrics.Mean()
        --
        @tf.function
        def train_step(x, y):
            with tf.GradientTape() as tape:
                loss = loss_object(y, model(x, training=True))
                scaled_loss = optimizer.get_scaled_loss(loss)
            scaled_gradients = tape.gradient(scaled_loss, model.trainable_variables)
            gradients = optimizer.get_unscaled_gradients(scaled_gradients)
            optimizer.apply_gradients(zip(gradients, model.trainable_variables))
            train_loss(loss)
        --
        log = []
        for epoch in range(8):
            train_loss.reset_states()
            for xb, yb in ds:
                train_step(xb, yb)
            log.append(float(train_loss.result()))
        """,
        "assert len(log) == 8 and log[-1] < log[0] * 0.9, log",
    ),
    "loss scaling with clipping": Port(
        """
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        optimizer = keras.mixed_precision.LossScaleOptimizer(keras.optimizers.SGD(1.0))
        _w = [w.copy() for w in model.get_weights()]
        --
        @tf.function
        def step(x, y):
            with tf.GradientTape() as tape:
                loss = optimizer.get_scaled_loss(tf.reduce_mean((model(x)[:, 0] - y) ** 2))
            grads = optimizer.get_unscaled_gradients(tape.gradient(loss, model.trainable_variables))
            grads, norm = tf.clip_by_global_norm(grads, 0.01)
            optimizer.apply_gradients(zip(grads, model.trainable_variables))
            return norm
        --
        norm = step(X, y.astype('float32'))
        """,
        """
        d = np.sqrt(sum(((a - b) ** 2).sum() for a, b in zip(_w, model.get_weights())))
        assert abs(d - 0.01) < 1e-4 and norm < 50, (d, norm)
        """,
    ),
    "loss scaling in a train_step": Port(
        """
        class M(keras.Model):
            def train_step(self, data):
                x, t = data
                with tf.GradientTape() as tape:
                    p = self(x, training=True)
                    loss = self.compiled_loss(t, p)
                    sl = self.optimizer.get_scaled_loss(loss)
                g = self.optimizer.get_unscaled_gradients(tape.gradient(sl, self.trainable_variables))
                self.optimizer.apply_gradients(zip(g, self.trainable_variables))
                self.compiled_metrics.update_state(t, p)
                return {m.name: m.result() for m in self.metrics}
        i = keras.Input((4,))
        model = M(i, layers.Dense(1)(i))
        model.compile(keras.mixed_precision.LossScaleOptimizer(keras.optimizers.SGD(0.05)), 'mse', metrics=['mae'])
        --
        h = model.fit(X, y, epochs=5, verbose=0)
        """,
        "assert 0 < h.history['loss'][-1] < h.history['loss'][0]",
    ),
    "minimize with a tape": Port(
        """
        class Distiller(keras.Model):
            def __init__(self):
                super().__init__()
                self.d = layers.Dense(1)
            def call(self, x):
                return self.d(x)
            def train_step(self, data):
                x, t = data
                with tf.GradientTape() as tape:
                    p = self(x, training=True)
                    loss = self.compiled_loss(t, p, regularization_losses=self.losses)
                self.optimizer.minimize(loss, self.trainable_variables, tape=tape)
                self.compiled_metrics.update_state(t, p)
                return {m.name: m.result() for m in self.metrics}
        --
        model = Distiller()
        model.compile(tf.keras.optimizers.legacy.SGD(0.0), tf.keras.losses.mean_squared_error, metrics=['mae'])
        h = model.fit(X, y, batch_size=48, verbose=0)
        """,
        """
        assert (
            np.isclose(h.history['loss'][0], np.mean((model(X)[:, 0] - y) ** 2), rtol=1e-3) and 'mae' in h.history
        ), h.history
        """,
    ),
    "minimize with a function": Port(
        """
        i = keras.Input((8, 8, 3))
        vgg = keras.Model(i, layers.Conv2D(2, 3, name='block1_conv1')(i))
        image = tf.Variable(imgs[:1])
        opt = tf.optimizers.Adam(learning_rate=0.02)
        --
        def loss():
            return tf.reduce_mean(vgg(image) ** 2)
        for _ in range(2):
            opt.minimize(loss, var_list=[image])
        """,
        "assert int(opt.iterations) == 2 and not np.allclose(image, imgs[:1])",
    ),
    "watched variables": Port(
        """
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        opt = keras.optimizers.SGD(0.1)
        --
        with tf.GradientTape() as tape:
            tape.watch(model.trainable_variables)
            loss = tf.reduce_mean(model(X) ** 2)
        opt.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
        """,
        "assert int(opt.iterations) == 1",
    ),
    "decay beside a scheduler": Port(
        """
        def lrfn(epoch):
            return 1e-3 * (epoch + 1)
        class Show(keras.callbacks.Callback):
            def on_epoch_end(self, epoch, logs=None):
                logs['rate'] = (
                    float(self.model.optimizer._decayed_lr(tf.float32).numpy())
                    + tf.keras.backend.eval(self.model.optimizer.lr) * 0
                )
        --
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        model.compile(keras.optimizers.SGD(lr=0.01, decay=1e-6, momentum=0.9, nesterov=True), 'mse')
        h = model.fit(X, y, epochs=2, callbacks=[keras.callbacks.LearningRateScheduler(lrfn), Show()], verbose=0)
        """,
        "assert np.allclose(h.history['rate'], [1e-3, 2e-3])",
    ),
    "old keywords in dicts": Port(
        """
        CFG = {'opt': {'lr': 0.02, 'beta_1': 0.8}, 'fit': dict(epochs=2, workers=4, verbose=0)}
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
        --
        model.compile(keras.optimizers.Adam(**CFG['opt']), 'mse')
        h = model.fit(X, y, **CFG['fit'])
        print(CFG['opt']['lr'])
        """,
        "assert len(h.history['loss']) == 2 and np.isclose(float(model.optimizer.learning_rate), 0.02)",
    ),
}


@each(PORTS)
def test_one_fix_ports_it(notebook, scenario):
    scenario.play(notebook)
