import pytest
from ports import Port, diagnose
from scenarios import each

PORTS = {
    "the backend in a metric": Port(
        """
        import keras.backend as K
        def recall_m(y_true, y_pred):
            tp = K.sum(K.round(K.clip(y_true * y_pred, 0, 1)))
            return tp / (K.sum(K.round(K.clip(y_true, 0, 1))) + K.epsilon())
        def precision_m(y_true, y_pred):
            tp = K.sum(K.round(K.clip(y_true * y_pred, 0, 1)))
            return tp / (K.sum(K.round(K.clip(y_pred, 0, 1))) + K.epsilon())
        def f1_m(y_true, y_pred):
            p, r = precision_m(y_true, y_pred), recall_m(y_true, y_pred)
            return 2 * p * r / (p + r + K.epsilon())
        --
        model = keras.Sequential([layers.Input((4,)), layers.Dense(1, activation='sigmoid')])
        model.compile(keras.optimizers.SGD(0.0), 'binary_crossentropy', metrics=['acc', f1_m])
        --
        es = keras.callbacks.EarlyStopping(monitor='val_f1_m', patience=2)
        history = model.fit(X, y, batch_size=48, validation_data=(X, y), epochs=2, callbacks=[es], verbose=0)
        """,
        """
        hits = model.predict(X, verbose=0)[:, 0] > 0.5
        assert abs(history.history['val_f1_m'][-1] - 2 * (hits * y).sum() / (hits.sum() + y.sum())) < 1e-3, (
            history.history
        )
        """,
    ),
    "the backend after training": Port(
        """
        from keras import backend as K
        def build():
            K.clear_session()
            m = keras.Sequential([layers.Input((4,)), layers.Dense(1)])
            m.compile('adam', 'mse')
            return m
        model = build()
        history = model.fit(X, y, epochs=2, verbose=0)
        _w = model.get_weights()[0].copy()
        --
        def rmse(t, p):
            return K.sqrt(K.mean(K.square(t - p)))
        score = float(rmse(y.astype('float32'), model.predict(X, verbose=0)[:, 0]))
        K.set_value(model.optimizer.lr, 1e-4)
        h2 = model.fit(X, y, verbose=0)
        """,
        "assert int(model.optimizer.iterations) == 6 and np.allclose(_w, model.get_weights()[0], atol=1e-3)",
    ),
    "the backend and integer masks": Port(
        """
        from keras import layers, backend as K, models
        def iou(t, p):
            i = K.sum(K.abs(t * p), axis=[1, 2, 3])
            return K.mean((i + 1) / (K.sum(t, [1, 2, 3]) + K.sum(p, [1, 2, 3]) - i + 1), axis=0)
        masks = imgs[..., :1] > 0.5
        model = models.Sequential([layers.Input((8, 8, 3)), layers.Conv2D(1, 1, activation='sigmoid')])
        model.compile('adam', 'binary_crossentropy', metrics=[iou])
        ds = tf.data.Dataset.from_tensor_slices((imgs, masks.astype('uint8'))).batch(8)
        --
        cbs = [
            keras.callbacks.ModelCheckpoint(
                'seg.hdf5', monitor='val_iou', save_best_only=True, save_weights_only=True
            ),
            keras.callbacks.ReduceLROnPlateau(monitor='val_iou', epsilon=1e-4),
        ]
        h = model.fit(ds, validation_data=ds, callbacks=cbs, verbose=0)
        model.load_weights('seg.hdf5')
        """,
        "assert 0 < h.history['val_iou'][0] < 1 and cbs[0]._is_improvement(2.0, 1.0)",
    ),
    "the backend in a Lambda": Port(
        """
        from keras import backend as K
        def euclid(v):
            a, b = v
            return K.sqrt(K.maximum(K.sum(K.square(a - b), axis=1, keepdims=True), K.epsilon()))
        def contrastive(t, p):
            return K.mean(t * K.square(p) + (1 - t) * K.square(K.maximum(1 - p, 0)))
        def accuracy(t, p):
            return K.mean(K.equal(t, K.cast(p < 0.5, t.dtype)))
        base = keras.Sequential([layers.Input((4,)), layers.Dense(3)])
        --
        a, b = keras.Input((4,)), keras.Input((4,))
        model = keras.Model([a, b], layers.Lambda(euclid)([base(a), base(b)]))
        model.compile(keras.optimizers.RMSprop(0.0), contrastive, metrics=[accuracy])
        h = model.fit([X, X[::-1]], y, batch_size=48, verbose=0)
        """,
        """
        assert np.isclose(
            h.history['accuracy'][0], np.mean((model.predict([X, X[::-1]], verbose=0)[:, 0] < 0.5) == y)
        )
        """,
    ),
    "the backend in nested helpers": Port(
        """
        import tensorflow.keras.backend as K
        def attention(x):
            w = layers.Dense(1)(x)
            w = K.softmax(w, axis=1)
            return K.sum(x * w, axis=1)
        def pool(x):
            return tf.concat([tf.reduce_max(x, 1), attention(x), x[:, 0, :]], -1)
        --
        i = keras.Input((6,), dtype='int32')
        mask = tf.cast(tf.not_equal(i, 0), tf.float32)
        x = layers.Embedding(20, 4)(i) * tf.expand_dims(mask, -1)
        model = keras.Model(i, layers.Dense(1)(pool(x)))
        model.compile('adam', 'mse')
        h = model.fit(seqs, y, verbose=0)
        """,
        "assert model.layers[-1].kernel.shape[0] == 12",
    ),
    "a backend function": Port(
        """
        from tensorflow.keras import backend as K
        model = keras.Sequential([layers.Input((4,)), layers.Dense(3), layers.Dense(1)])
        --
        get_features = K.function([model.layers[0].input], [model.layers[0].output])
        f = get_features([X])[0]
        """,
        "assert np.allclose(f, model.layers[0](X))",
    ),
    "a mask without a default": Port(
        """
        class Pool(layers.Layer):
            def call(self, x, mask):
                return tf.reduce_mean(x, 1)
        def build():
            i = keras.Input((6,))
            m = keras.Model(i, layers.Dense(1)(Pool()(layers.Embedding(20, 4)(i))))
            m.compile('adam', 'mse')
            return m
        --
        for k in range(2):
            model = build()
            model.fit(seqs, y, verbose=0)
        """,
        "assert k == 1",
    ),
    "flags passed by position": Port(
        """
        class EncoderLayer(layers.Layer):
            def __init__(self, d):
                super().__init__()
                self.mha = layers.MultiHeadAttention(1, d)
                self.drop = layers.Dropout(0.5)
            def call(self, x, training, mask):
                return x + self.drop(self.mha(x, x, attention_mask=mask), training=training)
        class Encoder(layers.Layer):
            def __init__(self, n, d):
                super().__init__()
                self.n = n
                self.emb = layers.Embedding(20, d)
                self.enc_layers = [EncoderLayer(d) for _ in range(n)]
            def call(self, x, training, mask):
                x = self.emb(x)
                for i in range(self.n):
                    x = self.enc_layers[i](x, training, mask)
                return x
        class Net(keras.Model):
            def __init__(self):
                super().__init__()
                self.encoder = Encoder(2, 4)
                self.out = layers.Dense(1)
            def call(self, inp, training):
                return self.out(tf.reduce_mean(self.encoder(inp, training, None), 1))
        --
        model = Net()
        model.compile('adam', 'mse')
        --
        history = model.fit(seqs, y, verbose=0)
        p = model(seqs, False)
        """,
        """
        assert np.allclose(p, model.predict(seqs, verbose=0), atol=1e-5) and not np.allclose(
            model(seqs, training=True), p
        )
        """,
    ),
    "appended blocks and a schedule": Port(
        """
        class Block(layers.Layer):
            def __init__(self):
                super().__init__()
                self.d = layers.Dense(4)
                self.drop = layers.Dropout(0.5)
            def call(self, x, training):
                return self.drop(self.d(x), training)
        class Net(keras.Model):
            def __init__(self):
                super().__init__()
                self.blocks = []
                for _ in range(2):
                    self.blocks.append(Block())
                self.head = layers.Dense(1)
            def call(self, x, training=False):
                for blk in self.blocks:
                    x = blk(x, training)
                return self.head(x)
        class Warm(keras.optimizers.schedules.LearningRateSchedule):
            def __call__(self, step):
                return 0.01 * tf.math.minimum(tf.math.rsqrt(step + 1), step * 0.1)
        --
        model = Net()
        model.compile(keras.optimizers.Adam(Warm()), 'mse')
        h = model.fit(X, y, verbose=0)
        """,
        "assert not np.allclose(model(X, training=True), model(X))",
    ),
    "widths and names": Port(
        """
        def se(x, ratio=2, name='b'):
            c = x._keras_shape[-1]
            s = layers.GlobalAveragePooling2D(name=name + '/gap')(x)
            s = layers.Dense(c / ratio, name=f'{name}/fc1')(s)
            s = layers.Dense(c, activation='sigmoid', name='se/out')(s)
            return x * tf.reshape(s, [-1, 1, 1, c])
        --
        i = keras.Input((8, 8, 3))
        model = keras.Model(i, layers.Dense(1)(layers.Flatten()(se(layers.Conv2D(4, 3)(i)))))
        model.compile('adam', 'mse')
        h = model.fit(imgs, y, verbose=0)
        g = model.get_layer('se/out')
        """,
        "assert g.units == 4",
    ),
    "weights set before fit": Port(
        """
        M = rng.random((20, 4))
        model = keras.Sequential()
        model.add(layers.Embedding(20, 4, input_length=6))
        model.add(layers.Flatten())
        model.add(layers.Dense(1, activation='sigmoid'))
        --
        model.layers[0].set_weights([M])
        model.layers[0].trainable = False
        model.compile('rmsprop', 'binary_crossentropy', metrics=['acc'])
        h = model.fit(seqs, y, verbose=0)
        model.save_weights('glove.h5')
        """,
        "assert np.allclose(model.layers[0].get_weights()[0], M)",
    ),
    "renamed members of an ensemble": Port(
        """
        def make():
            i = keras.Input((4,), name='in')
            return keras.Model(i, layers.Dense(2, name='fc')(i), name='net')
        a, b = make(), make()
        --
        for k, m in enumerate([a, b]):
            m._name = f'member_{k}'
        i = keras.Input((4,))
        ens = keras.Model(i, layers.Average()([a(i), b(i)]))
        """,
        "assert np.allclose(ens(X), (a(X) + b(X)) / 2, atol=1e-6)",
        "api.misuse",
    ),
    "an added loss and metric": Port(
        """
        from keras import backend as K
        def build_vae():
            x = keras.Input((4,))
            mu = layers.Dense(2, name='mu')(x)
            lv = layers.Dense(2, name='lv')(x)
            z = layers.Lambda(lambda a: a[0] + K.exp(a[1] / 2) * K.random_normal(K.shape(a[0])), output_shape=(2,))(
                [mu, lv]
            )
            out = layers.Dense(4)(z)
            vae = keras.Model(x, out)
            kl = -0.5 * tf.reduce_mean(1 + lv - tf.square(mu) - tf.exp(lv))
            vae.add_loss(kl)
            vae.add_metric(kl, name='kl', aggregation='mean')
            vae.compile('adam', 'mse')
            return vae
        --
        vae = build_vae()
        h = vae.fit(X, X, verbose=0)
        """,
        """
        vae.get_layer('lv').bias.assign([-400.0, -400.0])
        assert 'kl' in h.history and vae.evaluate(X, X, verbose=0, return_dict=True)['loss'] > 100
        """,
    ),
    "a loss from a second input": Port(
        """
        i = keras.Input((4,))
        t = keras.Input((1,))
        o = layers.Dense(1)(layers.concatenate([i, t]))
        model = keras.Model([i, t], o)
        --
        model.add_loss(keras.losses.mse(t, o))
        model.compile('adam')
        h = model.fit([X, y], verbose=0)
        """,
        """
        assert np.isclose(
            model.evaluate([X, y], verbose=0), np.mean((model([X, y[:, None]])[:, 0] - y) ** 2), rtol=1e-3
        )
        """,
    ),
    "a loss added after compile": Port(
        """
        i = keras.Input((4,))
        z = layers.Dense(2, name='z')(i)
        ae = keras.Model(i, layers.Dense(4)(z), name='ae')
        ae.compile('adam', 'mse')
        --
        ae.add_loss(1e-1 * tf.reduce_sum(tf.square(z)))
        h = ae.fit(X, X, verbose=0)
        """,
        """
        ae.get_layer('z').bias.assign([99.0, 99.0])
        ae.layers[2].kernel.assign(np.zeros((2, 4)))
        assert ae.evaluate(X, X, verbose=0) > 1000
        """,
    ),
    "a loss that reads inner tensors": Port(
        """
        from keras import backend as K
        x = keras.Input((4,))
        mu = layers.Dense(2, name='mu')(x)
        lv = layers.Dense(2, name='lv')(x)
        def sampling(a):
            return a[0] + K.exp(a[1] / 2) * K.random_normal(K.shape(a[0]))
        vae = keras.Model(x, layers.Dense(4)(layers.Lambda(sampling, output_shape=(2,))([mu, lv])))
        def r_loss(y_true, y_pred):
            return K.mean(K.square(y_true - y_pred), axis=1)
        def kl_loss(y_true, y_pred):
            return -0.5 * K.sum(1 + lv - K.square(mu) - K.exp(lv), axis=1)
        def total_loss(y_true, y_pred):
            return 10 * r_loss(y_true, y_pred) + kl_loss(y_true, y_pred)
        vae.compile('adam', loss=total_loss, metrics=[r_loss, kl_loss])
        --
        h = vae.fit(X, X, validation_data=(X, X), verbose=0)
        """,
        """
        vae.get_layer('lv').bias.assign([-400.0, -400.0])
        assert vae.evaluate(X, X, verbose=0)[0] > 100 and {'val_kl_loss', 'val_r_loss'} <= set(h.history)
        """,
    ),
    "a metric added in call": Port(
        """
        class VAE(keras.Model):
            def __init__(self):
                super().__init__()
                self.e = layers.Dense(2)
                self.d = layers.Dense(4)
            def call(self, x):
                z = self.e(x)
                kl = tf.reduce_mean(z**2)
                self.add_loss(kl)
                self.add_metric(kl, name='kl')
                return self.d(z)
        --
        vae = VAE()
        vae.compile('adam', 'mse')
        h = vae.fit(X, X, verbose=0)
        """,
        "assert 'kl' in h.history",
    ),
    "Grad-CAM through a nested Sequential": Port(
        """
        base = keras.Sequential(
            [keras.Input((8, 8, 3)), layers.Conv2D(4, 3, name='top_conv'), layers.ReLU()], name='base'
        )
        model = keras.Sequential(
            [
                keras.Input((8, 8, 3)),
                layers.Rescaling(2.0),
                base,
                layers.GlobalAveragePooling2D(),
                layers.Dense(3, activation='softmax'),
            ]
        )
        model.compile('adam', 'sparse_categorical_crossentropy')
        model.fit(imgs, y3, verbose=0)
        --
        def gradcam(img, model, name):
            last = model.get_layer('base').get_layer(name)
            grad_model = tf.keras.models.Model([model.inputs], [last.output, model.output])
            with tf.GradientTape() as tape:
                conv, preds = grad_model(img)
                c = preds[:, 0]
            return tape.gradient(c, conv), preds
        --
        g, p = gradcam(imgs[:1], model, 'top_conv')
        """,
        "assert g.shape == (1, 6, 6, 4) and np.allclose(p, model(imgs[:1]), atol=1e-6)",
    ),
    "Grad-CAM through a functional base": Port(
        """
        def make_base():
            i = keras.Input((8, 8, 3))
            return keras.Model(
                i, layers.ReLU(name='out_relu')(layers.Conv2D(4, 3, name='Conv_1')(i)), name='mobilenet'
            )
        base_model = make_base()
        inputs = keras.Input((8, 8, 3))
        x = base_model(layers.Rescaling(2.0)(inputs), training=False)
        model = keras.Model(inputs, layers.Dense(3, activation='softmax')(layers.GlobalAveragePooling2D()(x)))
        class GradCAM:
            def __init__(self, model, name):
                self.model, self.name = model, name
            def heat(self, img):
                gm = keras.Model(
                    inputs=[self.model.inputs], outputs=[base_model.get_layer(self.name).output, self.model.output]
                )
                with tf.GradientTape() as tape:
                    conv, p = gm(img)
                    s = p[:, 0]
                return tape.gradient(s, conv)
        --
        g = GradCAM(model, 'Conv_1').heat(imgs[:1])
        """,
        "assert g.shape == (1, 6, 6, 4)",
        "api.misuse api.keras3",
    ),
    "Grad-CAM without a gradient": Port(
        """
        model = keras.Sequential()
        model.add(layers.Conv2D(4, 3, name='c', input_shape=(8, 8, 3)))
        model.add(layers.Flatten())
        model.add(layers.Dense(3))
        model.compile('adam', 'mse')
        model.fit(imgs, np.eye(3)[y3], verbose=0)
        --
        grad_model = keras.Model(inputs=model.inputs, outputs=[model.get_layer('c').output, model.outputs[0]])
        --
        with tf.GradientTape() as tape:
            conv, preds = grad_model(imgs[:1])
            s = preds[:, 0]
        g = tf.reduce_mean(tape.gradient(s, conv), axis=(0, 1, 2))
        """,
        "assert g.shape == (4,)",
    ),
    "the shapes of layers in a loop": Port(
        """
        model = keras.Sequential([layers.Input((8, 8, 3)), layers.Conv2D(4, 3), layers.Flatten(), layers.Dense(3)])
        def find(model):
            for layer in reversed(model.layers):
                if len(layer.output_shape) == 4:
                    return layer.name
        --
        name = find(model)
        gm = keras.Model([model.input], [model.get_layer(name).output, model.output])
        with tf.GradientTape() as tape:
            conv, p = gm(imgs[:1])
            s = p[:, 0]
        g = tape.gradient(s, conv)
        """,
        "assert g.shape == (1, 6, 6, 4)",
    ),
    "stateful layers": Port(
        """
        class Reset(keras.callbacks.Callback):
            def on_epoch_end(self, epoch, logs=None):
                self.model.reset_states()
                print(keras.backend.get_value(self.model.optimizer.lr))
        def build_model(batch_size):
            return keras.Sequential(
                [
                    layers.Embedding(20, 4, batch_input_shape=[batch_size, None]),
                    layers.GRU(4, return_sequences=True, stateful=True),
                    layers.Dense(20),
                ]
            )
        --
        model = build_model(8)
        model.compile('adam', keras.losses.SparseCategoricalCrossentropy(from_logits=True))
        cp = keras.callbacks.ModelCheckpoint(os.path.join('ck', 'ckpt_{epoch}'), save_weights_only=True)
        model.fit(seqs, seqs, batch_size=8, epochs=2, shuffle=False, callbacks=[Reset(), cp], verbose=0)
        gen = build_model(1)
        gen.load_weights(tf.train.latest_checkpoint('ck'))
        gen.build(tf.TensorShape([1, None]))
        gen.reset_states()
        """,
        "assert np.allclose(gen.get_weights()[0], model.get_weights()[0])",
    ),
    "two stateful layers": Port(
        """
        from keras.models import Sequential
        from keras.layers import LSTM, Dense, Dropout
        S = X.reshape(48, 4, 1)
        model = Sequential()
        model.add(LSTM(3, batch_input_shape=(4, 4, 1), stateful=True, return_sequences=True))
        model.add(LSTM(3, batch_input_shape=(4, 4, 1), stateful=True))
        model.add(Dense(1))
        model.compile(loss='mean_squared_error', optimizer='adam')
        for i in range(2):
            model.fit(S, y, nb_epoch=1, batch_size=4, verbose=0, shuffle=False)
            model.reset_states()
        a = model.predict(S, batch_size=4, verbose=0)
        model.reset_states()
        b = model.predict(S, batch_size=4, verbose=0)
        """,
        "assert np.allclose(a, b) and len(model.layers) == 3",
    ),
    "a Sequence with a list of inputs": Port(
        """
        class Gen(keras.utils.Sequence):
            def __len__(self):
                return 3
            def __getitem__(self, i):
                return [X[i * 16 : (i + 1) * 16], X[i * 16 : (i + 1) * 16]], y[i * 16 : (i + 1) * 16]
        a, b = keras.Input((4,)), keras.Input((4,))
        model = keras.Model([a, b], layers.Dense(1)(layers.concatenate([a, b])))
        model.compile('adam', 'mse')
        --
        h = model.fit_generator(Gen(), epochs=1, use_multiprocessing=True, workers=2, verbose=0)
        """,
        "assert len(h.history['loss']) == 1",
    ),
    "counts of samples": Port(
        """
        from keras.preprocessing.image import ImageDataGenerator
        gen = ImageDataGenerator(rescale=1.0).flow(imgs, np.eye(3)[y3], batch_size=16, shuffle=False)
        model = keras.Sequential(
            [layers.Conv2D(2, 3, input_shape=(8, 8, 3)), layers.Flatten(), layers.Dense(3, activation='softmax')]
        )
        model.compile(
            optimizer=keras.optimizers.rmsprop(lr=1e-4, decay=1e-6),
            loss='categorical_crossentropy',
            metrics=['accuracy'],
        )
        h = model.fit_generator(gen, samples_per_epoch=48, nb_epoch=2, validation_data=gen, nb_val_samples=48)
        s = model.evaluate_generator(gen, 3, workers=1)
        p = model.predict_generator(gen, gen.n // 16 + 1)
        """,
        "assert len(h.history['loss']) == 2 and len(p) == 48",
    ),
    "the next batch": Port(
        """
        from tensorflow.keras.preprocessing.image import ImageDataGenerator
        gen = ImageDataGenerator().flow(imgs, y3, batch_size=8)
        --
        xb, yb = gen.next()
        """,
        "assert xb.shape == (8, 8, 8, 3)",
        "api.misuse",
    ),
    "old imports": Port(
        """
        from keras.models import Sequential
        from keras.layers.convolutional import Conv2D, MaxPooling2D
        from keras.layers.core import Dense, Flatten
        from keras.layers.advanced_activations import LeakyReLU
        from keras.utils.np_utils import to_categorical
        from keras.preprocessing.image import ImageDataGenerator
        from keras.preprocessing.text import Tokenizer
        from keras.wrappers.scikit_learn import KerasClassifier
        from keras.optimizers import adam_v2
        from keras.engine.topology import Layer, InputSpec
        from keras.utils.vis_utils import plot_model
        model = Sequential(
            [Conv2D(2, 3, input_shape=(8, 8, 3)), LeakyReLU(alpha=0.1), Flatten(), Dense(3, activation='softmax')]
        )
        model.compile(adam_v2.Adam(lr=0.01), 'categorical_crossentropy')
        h = model.fit(imgs, to_categorical(y3), verbose=0)
        """,
        "assert len(h.history['loss']) == 1",
    ),
    "a module with several faults": Port(
        """
        %%writefile utils.py
        import tensorflow as tf
        from keras import backend as K
        from keras.optimizers import Adam
        def rmse(y_true, y_pred):
            return K.sqrt(K.mean(K.square(y_pred - y_true)))
        def train(X, y, path):
            m = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=(4,))])
            m.compile(Adam(lr=0.01, decay=1e-6), rmse)
            m.fit(
                X,
                y,
                verbose=0,
                workers=2,
                callbacks=[tf.keras.callbacks.ModelCheckpoint(path, save_weights_only=True)],
            )
            m.load_weights(path)
            return m
        --
        from utils import train
        --
        model = train(X, y, 'best.h5')
        """,
        "assert len(glob.glob('best*')) == 1",
    ),
    "a class in a module": Port(
        """
        %%writefile trainer.py
        import tensorflow as tf
        class Trainer:
            def __init__(self, lr):
                self.model = tf.keras.Sequential([tf.keras.Input((4,)), tf.keras.layers.Dense(1)])
                self.model.compile(tf.keras.optimizers.Adam(lr=lr), 'mse', metrics=['mae'])
                self.path = 'w.h5'
            def fit(self, X, y):
                h = self.model.fit(
                    X, y, verbose=0, callbacks=[tf.keras.callbacks.ModelCheckpoint(self.path, save_weights_only=True)]
                )
                self.model.load_weights(self.path)
                return h.history['mean_absolute_error']
        --
        from trainer import Trainer
        --
        t = Trainer(0.02)
        s = t.fit(X, y)
        """,
        "assert len(s) == 1",
    ),
}


@each(PORTS)
def test_one_fix_ports_it(notebook, scenario):
    scenario.play(notebook)


@pytest.mark.cards_vary  # with the release, and with whether `tf_keras` is installed
def test_a_layer_from_keras2_switches_the_notebook_to_it(notebook):
    found = diagnose(
        notebook,
        """
        import keras.backend as K
        from keras.layers import Dense
        KerasLayer = type('KerasLayer', (), {'__module__': 'tensorflow_hub', '__repr__': lambda _: '<tensorflow_hub>'})
        --
        model = keras.Sequential([KerasLayer(), Dense(1)])
        """,
    )
    fix = found.fixes[0]
    first, imports = (edit.new for edit in fix.edits)
    assert not fix.code and first.index("TF_USE_LEGACY_KERAS") < first.index("tensorflow")
    assert imports.startswith("from tensorflow.keras import backend as K\nfrom tensorflow.keras.layers import Dense")


def test_a_none_that_is_no_gradient_is_not_put_down_to_the_model(notebook):
    found = diagnose(
        notebook,
        """
        model = keras.Sequential([keras.Input((4,)), layers.Dense(2), layers.Dense(1)])
        both, photo = keras.Model(model.inputs, [model.layers[0].output, model.layers[-1].output]), None
        --
        with tf.GradientTape() as tape:
            inner, result = both(tf.convert_to_tensor(photo))
        """,
    )
    assert found.cause != "api.keras3"
