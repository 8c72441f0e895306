"""The messages with which Keras and TensorFlow refuse a call, under the headline and any advice that each one gets."""

WORDINGS = {
    (
        "The model has no input shape yet",
        "Start the model with `keras.Input(shape=…)`, giving the shape of one sample.",
    ): (
        "first layer in a Sequential model must",
        "has no defined {input|output} shape yet",
        "has no information about its expected input shape",
        "Please provide to Input {either |}a shape",
        "An Input layer should be passed either",
        "ValueError: You must {pass a shape|provide an input_shape} argument",
    ),
    (
        "The model or layer is used before it is built or called",
        "Call the model on one batch first, as in `model(x[:1])`, or start it with `keras.Input(shape=…)`.",
    ): (
        "{model|layer|optimizer} {that has|has} not yet been built",
        "You tried to call count_params",
        "have not yet been created. Weights are created",
        "which has not created its variables yet",
        "You must build the layer before",
        "model must be built before",
        "ValueError: Undefined shapes are not supported",
        "since the metric has not yet been built",
        "the optimizer must already be built",
        "cannot be saved {either |}because the input shape",
        "is not connected, no input to return",
        "Layer {layer} has no inbound nodes",
        "The layer has never been called",
        "You cannot build your model by calling build",
        "You are {saving|loading weights into} a model that has not",
    ),
    (
        "The model is used before `compile`, or compiled without a loss",
        "Call `model.compile(optimizer=…, loss=…)` first.",
    ): (
        "You must call compile() before",
        "You must compile {your|a|the} model before",
        "model needs to be compiled before",
        "cannot be compiled because it has no loss",
    ),
    (
        "A shape must be a tuple of whole numbers: divide with `//`, and do not nest it",
        "Write the shape as a flat tuple of ints, such as `(28, 28, 1)`.",
    ): (
        "Dimension value must be integer or None",
        "Error converting shape to a TensorShape",
        "to a shape. Found invalid entry",
    ),
    ("The arguments are in the wrong order, or must be passed by name", "Pass each argument by keyword."): (
        "Only call {function} with named arguments",
        "got list containing Tensors of type _Message",
    ),
    (
        "A dataset is not a list or an iterator",
        "Use `next(iter(dataset))` for a batch, and `dataset.cardinality()` for the length.",
    ): ("{BatchDataset|PrefetchDataset|MapDataset|SliceDataset|TakeDataset} {object is not an iterator|has no len}",),
    ("The graph has no variables yet", ""): ("ValueError: No variables to save",),
    ("The model has no layers", ""): ("cannot be built because it has no layers", "There are no layers in the model"),
    (
        "`Sequential` or a wrapper is given something that is not a layer",
        ("Pass an instance of a layer, with brackets, from the same Keras as the model. Wrap a function in `Lambda`."),
    ): (
        "Only instances of keras.Layer can be added",
        "The added layer must be an instance of",
        "Please initialize {Bidirectional|TimeDistributed} layer with",
        "cell should have {a call method|a state_size|an attribute state_size}",
    ),
    (
        "A layer with several inputs or outputs needs the functional API, not `Sequential`",
        "Build it as `keras.Model(inputs, outputs)`, calling each layer on its tensors.",
    ): (
        "layers in a Sequential model should have a single output",
        "Layers added to a Sequential model {should|can only} have a single",
    ),
    (
        "A layer is called on something that is not a tensor",
        "Call the layer on a tensor, as in `Dense(8)(x)`, and pass anything else by keyword.",
    ): (
        "Only input tensors may be passed as positional",
        "Inputs to a layer should be tensors",
        "was called with an input that isn't a symbolic tensor",
        "Unexpectedly found an instance of type",
        "The first argument to Layer.call must",
    ),
    (
        "A layer is given another number of inputs than it takes",
        "Pass the tensors as one list, as in `Concatenate()([a, b])`.",
    ): (
        "{merge|Concatenate|Dot|Subtract} layer {should|must} be called on",
        "layer must be called on a list of inputs",
    ),
    (
        "A model's inputs must come from `keras.Input`, and its outputs from layers",
        (
            "Give `keras.Model` the tensors that `keras.Input` returned, and tensors that layers returned, not "
            "the layers."
        ),
    ): (
        "Input tensors to a {kind:text} must come from",
        "Output tensors {to|of} a {kind:text} must be the output of",
        "All {inputs|outputs} values must be KerasTensors",
        "When providing {inputs|outputs} as a {kind}, all values in",
        "Unrecognized type for {inputs|outputs}:",
        "Input layers to a Model must be InputLayer",
        "list of inputs passed to the model {is redundant|contains the same}",
        "Found unexpected instance while processing input tensors",
        "{inputs|outputs} argument cannot be empty. Received",
    ),
    (
        "A plain tensor or op stands where Keras needs a layer's output",
        "Wrap the op in a layer, as in `Lambda(function)(x)`.",
    ): (
        "object has no attribute {_inbound_nodes|inbound_nodes}",
        "{Tensor|NoneType|tuple|list|ndarray} object has no attribute {_keras_history|_keras_shape|_uses_learning}",
    ),
    (
        "Objects from `keras` and from `tf.keras` are mixed",
        "Change every Keras import to `tensorflow.keras`, and restart.",
    ): (
        "Node object has no attribute output_masks",
        "object has no attribute {_implements_train_batch_hooks|_get_distribution_strategy|_in_multi_worker_mode}",
    ),
    (
        "The model's outputs do not come from the inputs that it is given",
        (
            "Pass every `keras.Input` that the outputs use as `inputs`, and do not reuse an input's variable for "
            "a layer's result."
        ),
    ): (
        "Graph disconnected",
        "{is |inputs }not connected to {inputs|outputs}",
    ),
    ("Two layers or metrics have the same name", "Give each its own `name=`."): (
        "times in the model. All",
        "added to a Sequential model should have unique names",
        "Found two {weighted |}metrics with the same name",
    ),
    ("The layer is used more than once", "Say which use is meant: `layer.get_output_at(0)`."): (
        "has multiple inbound nodes",
    ),
    ("The model has no layer or node at that index", ""): (
        "Was asked to retrieve layer at index",
        "Asked to get {end:text} at node {index}, but",
        "Provide {either|only} a layer name or",
    ),
    (
        "A subclass must call `super().__init__()` first",
        "Make `super().__init__(**kwargs)` the first line of `__init__`.",
    ): ("{forgot to|must} call super(…).__init__() {as the|in the layer}",),
    (
        "A subclass lacks its `call` method, or that method returns nothing",
        "Define `call(self, inputs)` in the class, and return its result.",
    ): (
        "It looks like you are subclassing Model",
        "When subclassing the Model class, you should",
        "does not have a call() method implemented",
        "Unimplemented tf.keras.Model.call()",
        "call method should return a Tensor",
    ),
    ("Keras reserves this attribute's name", "Rename the attribute, as in `self.blocks` for `self.layers`."): (
        "layers attribute is reserved",
        "conflicts with an existing read-only @property",
    ),
    (
        "Layers and weights must be made in `__init__` or `build`, not in `call`",
        "Make the layer or weight in `__init__` or `build`, and only use it in `call`.",
    ): ("You cannot add new elements of state",),
    (
        "A subclassed model cannot be saved in this format",
        'Save it as `model.save("model.keras")`, or use `save_weights`.',
    ): (
        "Saving the model to HDF5 format requires",
        "requires model to be a graph network",
    ),
    (
        "The losses or metrics in `compile` do not match the model's outputs",
        ("Give `compile` one entry for each output: a list in their order, or a dict by the output layers' names."),
    ): (
        "Unknown {entry|entries} in {loss|loss_weights|sample_weight_mode} dictionary",
        "When passing a list {of lists |}as {loss|loss_weights|metrics}, it should",
        "Found unexpected {keys|losses or metrics} that do not correspond",
        "For a model with multiple outputs, when providing",
        "in loss dict, but found loss.keys",
        "in the loss argument, can't be found in",
        "does not correspond to any model output",
        "loss_weights must match the number of losses",
    ),
    (
        "`compile` is given a loss or metric that it cannot call",
        "Pass names or instances, with brackets, as in `metrics=[keras.metrics.AUC()]`.",
    ): (
        "Type of metrics argument not understood",
        "Received uninstantiated Loss class",
        "{Loss|Metric} should be a callable, received",
        "Expected all entries in the {metrics|weighted_metrics} list",
    ),
    (
        "Keras cannot tell how many steps make an epoch",
        ("Pass the number of batches as `steps_per_epoch`, `validation_steps` or `steps`, or remove `repeat()`."),
    ): (
        "you should specify the {steps|validation_steps}",
        "you must specify {how many steps to draw|the number of steps to run}",
        "infinitely repeating dataset, {you must|please} specify",
        "{steps_per_epoch|validation_steps|steps}=None is only valid for a generator",
        "you must specify a value for validation_steps",
    ),
    (
        "A dataset or generator brings its own labels, weights and batches, so they cannot be passed beside it",
        ("Remove `y`, `sample_weight` and `batch_size` from the call, and let the data yield `(inputs, labels)`."),
    ): (
        "{y|sample_weight} argument is not supported when {using|data}",
        "When providing x as a …should not be passed",
        "batch_size argument must not be specified",
        "You passed a dataset or dataset iterator",
    ),
    (
        "`validation_split` works only on arrays",
        "Remove `validation_split`, and pass a separate data set as `validation_data`.",
    ): (
        "validation_split {is only supported for|argument is not supported}",
        "you cannot use validation_split",
    ),
    (
        "`validation_split`, `subset` and `seed` must be given together",
        'Pass all three, as in `validation_split=0.2, subset="training", seed=1`. Give both subsets the '
        "same `seed` and `shuffle`, or they overlap.",
    ): (
        "If subset is set, validation_split must",
        "If using validation_split and shuffling",
    ),
    (
        "The data must be a tuple of inputs, labels and, optionally, weights",
        "Pass or yield `(inputs, labels)`. Several inputs go in a tuple of their own: `((a, b), labels)`.",
    ): (
        "When passing {a |}validation_data{ argument|}, it must contain",
        "validation_data should be a tuple",
        "Data is expected to be in format x",
    ),
    (
        "`class_weight` does not suit these outputs or labels",
        "Use `sample_weight`, with a weight for each sample, in place of `class_weight`.",
    ): (
        "class_weight {is only supported for|not supported for|must contain all classes}",
        "specify class_weight and sample_weight",
        "sample_weight and class_weight cannot be",
    ),
    ("The classes that are asked for do not match the folder's", ""): (
        "The class_names passed did not match",
        "there must {be |}exactly 2 {class_names|classes}",
        "You can only pass class_names if",
        "labels argument should be a list/tuple of integer",
    ),
    (
        "A stateful RNN needs a fixed batch size",
        "Start the model with `keras.Input(batch_shape=(batch, steps, features))`.",
    ): (
        "If a RNN is stateful, it needs",
        "When using stateful=True in a RNN",
    ),
    (
        "The optimizer's learning rate is a schedule, so a callback cannot set it",
        "Give the optimizer a number as `learning_rate`, or remove the callback that sets it.",
    ): ("optimizer was created with a LearningRateSchedule",),
    ("The optimizer or its schedule has no plain learning rate", ""): (
        "Optimizer must have a {lr|learning_rate} attribute",
        "output of the schedule function should be",
        "Argument learning_rate should be float",
    ),
    ("The checkpoint's `filepath` is a folder, or names a metric that is not logged", ""): (
        "Failed to format this callback filepath",
        "specify a non-directory filepath for ModelCheckpoint",
    ),
    ("The pretrained model does not allow these arguments together", ""): (
        "If using weights{ as |=}imagenet with include_top",
        "When setting include_top=True and loading",
        "The weights argument should be either",
        "decode_predictions expects a batch",
    ),
    ("A tape gives one gradient unless `persistent=True`", "Open it as `tf.GradientTape(persistent=True)`."): (
        "A non-persistent GradientTape can only",
        "GradientTape.gradient can only be called once",
        "GradientTape must be created with persistent",
    ),
    ("A loaded SavedModel takes only the arguments that it was saved with", ""): (
        "Could not find matching {concrete |}function to call loaded",
        "{_UserObject|AutoTrackable} object is not callable",
    ),
    ("A tensor is not an array", "Use `tf.reshape`, `tf.cast` and `tf.gather`, or take `.numpy()` first."): (
        "If you are looking for numpy-related methods",
        "Only integers, slices (:), ellipsis (...), tf.newaxis",
    ),
    (
        "A tensor cannot be changed in place",
        ("Make a new tensor with `tf.tensor_scatter_nd_update`, or use a `tf.Variable` and `v[i].assign(value)`."),
    ): (
        "{EagerTensor|ResourceVariable|KerasTensor} object does not support item assignment",
        "Tensor object has no attribute assign",
        "Sliced assignment is only supported for variables",
    ),
    ("An object is indexed, called or looped over in a way that it does not allow", ""): (
        "{EagerTensor|KerasTensor|ResourceVariable|TensorShape|History} object is not {callable|iterable}",
        "{Functional|DirectoryIterator|ImageDataGenerator} object is not {subscriptable|iterable|callable}",
        "Cannot iterate over a scalar tensor",
        "Scalar tensor has no len()",
    ),
    ("The dataset's length is not known until it is read", "Count a finite one with `sum(1 for _ in dataset)`."): (
        "dataset length is {unknown|infinite}",
    ),
    (
        "A tensor or NumPy number must become a Python one before it is saved as JSON",
        "Convert it with `float(value)` or `value.numpy().tolist()`.",
    ): (
        "{EagerTensor|ResourceVariable|TensorShape} is not JSON serializable",
        "Unable to serialize …to JSON. Unrecognized type",
        "Not JSON Serializable:{,| <tf}",
    ),
    ("`Session.run` is given something that it cannot fetch or feed", ""): (
        "{Fetch argument|Argument fetch} …{has invalid type|cannot be interpreted as a Tensor}",
        "The value of a feed cannot be a tf.Tensor",
        "Can not convert a {kind} into a Tensor",
        "refers to {a Tensor which does not exist|an Operation not in the graph}",
        "Attempted to use a closed Session",
    ),
    (
        "Memory growth or a limit is set on something that is not a listed GPU",
        'Pass each item of `tf.config.list_physical_devices("GPU")`.',
    ): (
        "Cannot set memory growth on non-GPU",
        "device must be a tf.config.PhysicalDevice",
    ),
    ("An argument has a value that Keras does not take", ""): (
        "strides > 1 not supported in conjunction",
        "You cannot pass both {shape|batch_size} and batch_shape",
        "Only provide the {input_|}shape OR batch_input_shape",
        "{Only|At most} one of clipnorm",
        "ReduceLROnPlateau does not support a factor",
        "Argument name must be a string and cannot contain",
        "is not a valid {root |}scope name",
        "has already been configured to use input shape",
        "{kernel_size|strides|pool_size|dilation_rate} argument must be a tuple of",
        "{padding|data_format} argument must be {one of|a list/tuple or one of}",
        "Invalid {class_mode|color mode|label_mode|merge mode|subset name}",
        "Received an invalid value for {argument |}{argument}",
    ),
}
